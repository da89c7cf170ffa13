package main

import (
	"regexp"
	"strings"
	"testing"
)

func TestTheDefaultsDisagreeAndTheDamageIsMended(t *testing.T) {
	var out strings.Builder
	if err := run(&out, ""); err != nil {
		t.Fatal(err)
	}
	if !regexp.MustCompile(`(?s)default.*DISAGREE.*java.* agree.*spark:bigint.* agree.*mixed.*safe to switch.*consistent`).MatchString(out.String()) {
		t.Errorf("got:\n%s", &out)
	}
}
