package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/keyplace/keyplace/core"
)

// candidates returns the schemes to try at every count: the user's, every name
// without columns, and the typed schemes that the keys could be.
func candidates(try []core.Scheme, observations []*observation) (all []core.Scheme) {
	observations = observations[:min(len(observations), 512)]
	listed := map[string]bool{}
	for _, s := range slices.Concat(try, catalogSchemes(observations)) {
		s = s.At(0)
		if !listed[s.String()] && readsAny(s, observations) {
			listed[s.String()] = true
			all = append(all, s)
		}
	}
	return all
}

func readsAny(s core.Scheme, observations []*observation) bool {
	return slices.ContainsFunc(observations, func(o *observation) bool {
		_, err := o.digest(s)
		return err == nil
	})
}

func catalogSchemes(observations []*observation) (schemes []core.Scheme) {
	catalog, suffixes := core.Catalog(), keyTypes(observations)
	for _, info := range catalog {
		schemes = append(schemes, core.MustParse(info.Name))
	}
	for _, info := range catalog {
		for _, suffix := range suffixes {
			if s, err := core.Parse(info.Name + suffix); err == nil { // or the system has no such type
				schemes = append(schemes, s)
			}
		}
	}
	return schemes
}

// keyTypes returns the encodings and columns that some of the keys could be, as
// they follow a scheme's name. Spark stands for all systems, since it has every type.
func keyTypes(observations []*observation) (suffixes []string) {
	for _, suffix := range append([]string{":bigint", ":int", ":date", "/bigendian:bigint", "/bigendian:int"}, jsonColumns(observations)...) {
		if s, err := core.Parse("spark" + suffix); err == nil && readsAny(s, observations) {
			suffixes = append(suffixes, suffix)
		}
	}
	return suffixes
}

// jsonColumns guesses from one key: each of its fields alone, and all in order.
func jsonColumns(observations []*observation) (suffixes []string) {
	const maxFields = 6
	i := slices.IndexFunc(observations, func(o *observation) bool { return o.key[0] == '{' && jx.Valid(o.key) })
	if i < 0 {
		return nil
	}
	var fields []string
	var visit func(d *jx.Decoder, name string) error
	visit = func(d *jx.Decoder, name string) error {
		if name == "payload" && d.Next() == jx.Object { // Kafka Connect's envelope
			return d.Obj(visit)
		}
		if typ, ok := map[jx.Type]string{jx.String: "string", jx.Number: "bigint"}[d.Next()]; ok && len(fields) < maxFields {
			fields = append(fields, fmt.Sprintf("`%s` %s", strings.ReplaceAll(name, "`", "``"), typ))
		}
		return d.Skip()
	}
	_ = jx.DecodeBytes(observations[i].key).Obj(visit) // it is valid
	for _, columns := range append(fields, strings.Join(fields, ",")) {
		suffixes = append(suffixes, "/json:"+columns, "/json:"+strings.ReplaceAll(columns, "` bigint", "` int"))
	}
	return suffixes
}
