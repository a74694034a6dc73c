package event

import (
	"bytes"
	"os"
	"testing"
)

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	want, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../docs/exec.schema.json"); err != nil || !bytes.Equal(bytes.TrimSpace(got), want) {
		t.Errorf("run: go run ./cmd/belay info --schema >docs/exec.schema.json (%v)", err)
	}
}
