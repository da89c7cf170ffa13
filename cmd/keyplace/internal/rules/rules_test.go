package rules

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/keyplace/keyplace/cmd/keyplace/internal/topic"
	"github.com/keyplace/keyplace/core"
)

const clean = `rules:
  - topic: orders
    expect: java@12
  - regex: events\..*
    except: events\.raw
    expect: spark/json:tenant string,id bigint
joins:
  - [orders, payments]
`

func parse(text string) (Set, error) {
	return Parse(strings.NewReader(text), func(notation string) (core.Scheme, error) { return core.Parse(notation) })
}

func mustParse(t *testing.T, text string) Set {
	t.Helper()
	set, err := parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func describe(s Set) (text string) {
	for _, r := range s.Rules {
		text += fmt.Sprintf("%s -%d %s; ", r, len(r.Except), r.Expect)
	}
	return text + fmt.Sprint(s.Joins)
}

func TestAFileAsPeopleSaveIt(t *testing.T) {
	const want = `orders -0 java@12; events\..* -1 spark/json:tenant string,id bigint; [orders, payments]`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean":         clean,
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":           "\ufeff" + clean,
		"UTF-16":        utf16,
		"empty lines":   "\n# title\n" + strings.ReplaceAll(clean, "\n", "  \n\n"),
		"capitals":      strings.NewReplacer("rules", "Rules", "topic", "TOPIC", "java", "Java").Replace(clean),
		"two documents": "---\n" + strings.Replace(clean, "joins", "---\njoins", 1) + "---\n",
		"JSON": `{"rules": [{"topic": "orders", "expect": "java@12"}, {"regex": "events\\..*", "except": ["events\\.raw"],
			"expect": "spark/json:tenant string,id bigint"}], "joins": [["orders", "payments"]]}`,
		"an anchor": strings.NewReplacer("topic: orders", "topic: &o orders", "[orders,", "[*o ,").Replace(clean),
	} {
		if set, err := parse(text); err != nil || describe(set) != want {
			t.Errorf("%s: got %s, %v", name, describe(set), err)
		}
	}
}

func TestNamesThatLookLikeOtherTypesStayAsWritten(t *testing.T) {
	set := mustParse(t, "joins: [[007, no, null, 1.50, 2027-01-31]]")
	if got := set.Joins[0].String(); got != "007, no, null, 1.50, 2027-01-31" {
		t.Errorf("got %s", got)
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for _, c := range [][3]string{
		{"expect: java@12", "expct: java@12", `line 3: unknown field "expct": a rule has the fields topic, regex, except, expect`},
		{"joins:", "join:", `line 7: unknown field "join"`},
		{"joins:", "rules:", "line 7: rules comes twice"},
		{"  - regex", "    regex", "line 6: expect comes twice"},
		{"    expect: java@12\n", "", "line 2: the rule needs a placement"},
		{"java@12", "", "line 3: the value is missing"},
		{"java@12", "jaav@12", `line 3: scheme "jaav@12"`},
		{"topic: orders", "topic: orders-*", `line 2: "orders-*" cannot be a topic's name`},
		{"topic: orders", "topic: [orders, refunds]", "line 2: one value is wanted"},
		{"topic: orders", "regex: orders*", "line 2: orders* is a regular expression"},
		{"topic: orders", "regex: a)|(b", "line 2: error parsing regexp"},
		{"topic: orders", "except: orders", "line 2: a rule has either a topic or a regex"},
		{`regex: events\..*`, "topic: events", "line 5: except is for a regex"},
		{"[orders, payments]", "orders, payments", "line 8: joins is a list of lists"},
		{"[orders, payments]", "[orders]", "line 8: joins is a list of lists"},
		{"[orders, payments]", "[orders, orders]", "line 8: the join names a topic twice"},
		{"  - [orders", "\t- [orders", "spaces, not tabs"},
		{"topic: ", "topic:\u00a0", "no-break space"},
		{"rules:", "```yaml\nrules:", "remove the lines"},
		{clean, "rules:\n  orders: java", "line 2: rules is a list"},
		{clean, "- topic: orders", "line 1: the file has the fields rules, joins"},
		{clean, "# nothing\nrules:\n", "it has no rules"},
		{clean, "", "it has no rules"},
		{clean, strings.Repeat("#", maxBytes+1), "over the limit"},
	} {
		if _, err := parse(strings.Replace(clean, c[0], c[1], 1)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %.40q: got %v, want %s", c[1], err, c[2])
		}
	}
}

func TestAStarIsRefusedOnlyWhereItWasMeantForAShell(t *testing.T) {
	for text, refused := range map[string]bool{
		"*": true, "a*": true, "*-v2": true, "orders-*": true, `orders\.*`: true,
		".*": false, "orders.*": false, `v\d*`: false, "[a-z-]*": false, "(ab)*": false,
	} {
		if _, err := ParsePattern(text); (err != nil) != refused {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func chosen(set Set, names ...string) Selection {
	var entries []*topic.Entry
	for _, name := range names {
		entries = append(entries, &topic.Entry{Topic: &topic.Topic{Name: name, Partitions: 12}})
	}
	return set.choose(entries)
}

func TestInternalTopicsAreLeftOutUnlessAskedFor(t *testing.T) {
	all := mustParse(t, "rules: [{regex: .*, expect: java}]")
	for name, asking := range map[string]string{
		"__consumer_offsets": "_.*", "_schemas": "_s.*", "_confluent-metrics": "_.*",
		"orders-v2-keyplace-progress": ".*keyplace.*", "orders-v2-keyplace-back": ".*keyplace.*",
		"connect-offsets": "connect.*", "docker-connect-configs": ".*connect.*", "connect-cluster-status": "connect.*", "my_connect_statuses": ".*connect.*",
		"mm2-offset-syncs.east.internal": "mm2.*", "east.checkpoints.internal": ".*checkpoints.*", "strimzi.cruisecontrol.metrics": ".*cruisecontrol.*",
		"app-KSTREAM-AGGREGATE-STATE-STORE-0000000003-changelog": ".*-changelog", "app-counts-store-changelog": ".*-changelog",
		"app-by-user-repartition": ".*-repartition", "app-KTABLE-FK-JOIN-SUBSCRIPTION-RESPONSE-0000000014-topic": ".*SUBSCRIPTION.*",
	} {
		if s := chosen(all, name); len(s.Topics) != 0 || len(s.Internal) != 1 || s.Matches[0] != 0 {
			t.Errorf(".* takes %s", name)
		}
		for _, file := range []string{"rules: [{topic: " + name + ", expect: java}]", "rules: [{regex: " + asking + ", expect: java}]", "joins: [[a, " + name + "]]"} {
			set := mustParse(t, file)
			set.Rules = append(set.Rules, all.Rules...)
			if s := chosen(set, name); len(s.Topics) != 1 || len(s.Internal) != 0 {
				t.Errorf("%s hides %s", file, name)
			}
		}
	}
	for _, name := range []string{"orders", "payments.internal", "price-changelog", "connect-device-status", "disconnect-offsets", "order-status", "keyplace-test", "a_b"} {
		if len(chosen(all, name).Topics) != 1 {
			t.Errorf("%s is hidden", name)
		}
	}
}

func TestAPatternIsForTheWholeName(t *testing.T) {
	s := chosen(mustParse(t, "rules: [{regex: a|b.+, except: bad, expect: java}]"), "a", "aa", "ab1", "b1", "bad", "badge")
	var names []string
	for _, topic := range s.Topics {
		names = append(names, topic.Name)
	}
	if got := strings.Join(names, " "); got != "a b1 badge" {
		t.Errorf("got %s", got)
	}
}

func TestRulesAgreeIfTheyComeToOnePlacement(t *testing.T) {
	for second, agrees := range map[string]bool{"java": true, "java@12": true, "java@6": false, "sarama": false, "java/unframed": false} {
		s := chosen(mustParse(t, "rules: [{regex: .*, expect: java}, {topic: a, expect: "+second+"}]"), "a")
		if err := s.Topics[0].disagreement(); (err == nil) != agrees {
			t.Errorf("%s: %v", second, err)
		}
	}
}

func TestAJoinsRulesMayDifferOnlyInHowTheKeyIsHeld(t *testing.T) {
	for second, holds := range map[string]bool{"java@12": true, "java/session": true, "java@6": false, "sarama": false} {
		set := mustParse(t, "{rules: [{topic: a, expect: java}, {topic: b, expect: "+second+"}], joins: [[a, b]]}")
		if err := chosen(set, "a", "b").CheckJoin(set.Joins[0]); (err == nil) != holds {
			t.Errorf("%s: %v", second, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(clean)
	f.Add("rules: &a [*a]\n---\njoins: [[a, ~]]")
	f.Fuzz(func(t *testing.T, text string) {
		set, err := parse(text)
		if err != nil {
			return
		}
		for _, r := range set.Rules {
			if r.Expect == nil || r.String() == "" || r.Line == 0 {
				t.Errorf("accepted the rule %+v", r)
			}
		}
	})
}
