package registrykeys

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

func TestRecordedAnswers(t *testing.T) {
	text, err := os.ReadFile(Path)
	kafkatest.Check(t, err)
	var recording Recording
	kafkatest.Check(t, json.Unmarshal(text, &recording))
	for _, c := range Cases {
		t.Run(c.Name, func(t *testing.T) { c.Check(t, recording.For(c)) })
	}
	t.Run("glue", func(t *testing.T) { CheckGlue(t, recording.Glue, recording.For(GlueCase)) })
}
