package approval

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/tailscale/hujson"

	"github.com/belay/belay/internal/guard/policy"
	"github.com/belay/belay/internal/sys/atomicfile"
	"github.com/belay/belay/internal/sys/fault"
	"github.com/belay/belay/internal/sys/filelock"
	"github.com/belay/belay/internal/sys/userfile"
)

const (
	grantsVersion  = 1
	maxGrantsBytes = 1 << 20
	lockTimeout    = 10 * time.Second
	emptyGrants    = `// What you told Belay always to allow. Delete a line to be asked again.
{
  "version": 1,
  "allow": [
  ],
}
`
)

// Grants is a file of the scopes that a person has always allowed, which they may read and edit.
type Grants struct {
	Path string
}

// Load returns the file's rules. A file that does not exist has none.
func (g Grants) Load() ([]policy.Rule, error) {
	_, rules, err := g.read()
	return rules, err
}

func (g Grants) read() (src string, rules []policy.Rule, err error) {
	src, err = userfile.Read(g.Path, maxGrantsBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return emptyGrants, nil, nil
	}
	var doc struct {
		Version json.Number `json:"version"`
		Allow   []string    `json:"allow"`
	}
	if err == nil {
		err = userfile.UnmarshalJSON(g.Path, src, &doc)
	}
	if version, _ := doc.Version.Float64(); err == nil && version > grantsVersion {
		err = fmt.Errorf("%s has version %s, from a newer Belay", g.Path, doc.Version)
	}
	for i := 0; err == nil && i < len(doc.Allow); i++ {
		var rule policy.Rule
		if rule, err = policy.ParseRule(doc.Allow[i]); err != nil {
			err = fmt.Errorf("%s: line %d: %w", g.Path, userfile.LineOf(src, doc.Allow[i]), err)
		}
		rules = append(rules, rule)
	}
	if err != nil {
		return "", nil, fault.New("policy_invalid", "%w; correct the file, or remove it to be asked again", err)
	}
	return src, rules, nil
}

// Add appends rules to the file, keeping the person's comments. It never overwrites a broken file.
func (g Grants) Add(ctx context.Context, rules ...policy.Rule) error {
	lock, err := filelock.Wait(ctx, g.Path+".lock", lockTimeout)
	if err != nil {
		return err
	}
	defer lock.Close()

	src, known, err := g.read()
	if err != nil {
		return err
	}
	doc, err := userfile.ParseJSON(g.Path, src)
	if err == nil && len(known) == 0 && (doc.Find("/allow") == nil || doc.Find("/allow").Value.Kind() != '[') {
		err = doc.Patch([]byte(`[{"op": "add", "path": "/allow", "value": []}]`))
	}
	if err != nil || doc.Find("/allow") == nil {
		return errors.Join(err, fmt.Errorf(`%s needs a list called "allow"`, g.Path))
	}
	list, _ := doc.Find("/allow").Value.(*hujson.Array)
	for _, rule := range rules {
		if slices.ContainsFunc(known, func(k policy.Rule) bool { return k.String() == rule.String() }) {
			continue
		}
		// A comment after the last rule stays beside it.
		before := append(bytes.TrimRight(list.AfterExtra, " \t\n"), "\n    "...)
		list.Elements = append(list.Elements, hujson.Value{BeforeExtra: before, Value: hujson.String(rule.String()), AfterExtra: hujson.Extra{}})
		list.AfterExtra = hujson.Extra("\n  ")
	}
	return atomicfile.Write(g.Path, doc.Pack())
}
