package registry_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/keyplace/keyplace/registry"
)

// fromFiles takes each file's name and text, and opens the first.
func fromFiles(tb testing.TB, namesAndTexts ...string) (*registry.Schemas, error) {
	dir := tb.TempDir()
	for i := 0; i < len(namesAndTexts); i += 2 {
		path := filepath.Join(dir, namesAndTexts[i])
		check(tb, os.MkdirAll(filepath.Dir(path), 0o700))
		check(tb, os.WriteFile(path, []byte(namesAndTexts[i+1]), 0o600))
	}
	return registry.FromFile(filepath.Join(dir, namesAndTexts[0]))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, tc := range []struct {
		files []string
		want  string
	}{
		{[]string{"KEY.AVSC", "\ufeff" + strings.ReplaceAll(idKey, ",", ",\r\n") + "\r\n"}, "\x02"},
		{[]string{"key.proto", "\ufeff// A key.\r\n" + proto3("message Key {\r\n int64 id = 1; }")}, "\x00\x08\x01"},
		{[]string{
			"acme/keys/key.proto", proto3(`import "acme/shop.proto"; import "near.proto"; import "validate/validate.proto"; import "google/protobuf/timestamp.proto";
				message Key { int64 id = 1 [(validate.rules).int64.gt = 0]; Shop shop = 2; Near near = 3; google.protobuf.Timestamp at = 4; }`),
			"acme/shop.proto", proto3(`import "near.proto"; message Shop { Near near = 1; }`),
			"acme/keys/near.proto", proto3(`enum Near { A = 0; }`),
		}, "\x00\x08\x01"},
	} {
		schemas, err := fromFiles(t, tc.files...)
		check(t, err)
		z, err := schemas.Serializer(context.Background(), registry.Target{ID: 7})
		check(t, err)
		key, _, err := z.FromJSON([]byte(`{"id": 1}`))
		if err != nil || string(key) != string(framed(7, tc.want)) {
			t.Errorf("%s gave %q, %v", tc.files[0], key, err)
		}
		if got, err := schemas.MustParse("spark/"+z.Encoding()+":id bigint").Partition(key, 4); got != 1 || err != nil { // as Spark buckets it
			t.Errorf("%s gave partition %d, %v", tc.files[0], got, err)
		}
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	for want, files := range map[string][]string{
		"an .avsc or a .proto": {"key.txt", idKey},
		"UTF-16":               {"key.avsc", "\xff\xfe{\x00"},
		"key.avsc: bad JSON":   {"key.avsc", ""},
		"over the limit":       {"key.avsc", idKey + strings.Repeat(" ", 3<<20)},
		"not a .proto file":    {"key.proto", "\"\\\xe5"},
		"other.proto:1:":       {"key.proto", proto3(`import "other.proto";`), "other.proto", "message {"},
	} {
		_, err := fromFiles(t, files...)
		wantError(t, err, want)
	}
}

func TestParseChecksColumnsAgainstAnAvroFile(t *testing.T) {
	schemas, err := fromFiles(t, "key.avsc", idKey)
	check(t, err)
	for notation, want := range map[string]string{"avro:idd bigint": `has the fields "id"`, "avro:id date": "as bigint", "protobuf:id bigint": "is avro"} {
		_, err := schemas.Parse("spark/" + notation)
		wantError(t, err, want)
	}
}
