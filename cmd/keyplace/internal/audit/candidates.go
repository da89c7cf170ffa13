package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/core"
)

// glance is how many sightings are enough to rule a candidate out.
const glance = 1024

// schemes returns the user's, every name without columns, and the typed
// schemes that read some of the keys.
func schemes(try []core.Scheme, sightings []*sighting) (all []core.Scheme) {
	sightings = sightings[:min(len(sightings), glance/2)]
	var notations []string
	for _, s := range try {
		notations = append(notations, s.At(0).String())
	}
	for _, info := range core.Catalog() {
		notations = append(notations, info.Name)
	}
	typed := append([]string{":bigint", ":int", ":date", "/bigendian:bigint", "/bigendian:int"}, jsonColumns(sightings)...)
	for _, info := range core.Catalog() {
		for _, columns := range typed {
			if info.Types != nil {
				notations = append(notations, info.Name+columns)
			}
		}
	}
	for i, notation := range notations {
		s, err := core.Parse(notation)
		reads := func(seen *sighting) bool { _, err := s.Hash(seen.key); return err == nil }
		if err == nil && slices.Index(notations, notation) == i && slices.ContainsFunc(sightings, reads) {
			all = append(all, s)
		}
	}
	return all
}

// jsonColumns guesses from one key: each of its fields alone, and all in order.
func jsonColumns(sightings []*sighting) (guesses []string) {
	const maxFields = 6
	i := slices.IndexFunc(sightings, func(seen *sighting) bool { return seen.key[0] == '{' && jx.Valid(seen.key) })
	if i < 0 {
		return nil
	}
	var fields []string
	var visit func(d *jx.Decoder, name string) error
	visit = func(d *jx.Decoder, name string) error {
		if name == "payload" && d.Next() == jx.Object {
			return d.Obj(visit)
		}
		if typ, ok := map[jx.Type]string{jx.String: "string", jx.Number: "bigint"}[d.Next()]; ok && len(fields) < maxFields {
			fields = append(fields, fmt.Sprintf("`%s` %s", strings.ReplaceAll(name, "`", "``"), typ))
		}
		return d.Skip()
	}
	_ = jx.DecodeBytes(sightings[i].key).Obj(visit) // it is valid
	for _, columns := range append(fields, strings.Join(fields, ",")) {
		guesses = append(guesses, "/json:"+columns, "/json:"+strings.ReplaceAll(columns, "` bigint", "` int"))
	}
	return guesses
}
