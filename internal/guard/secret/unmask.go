package secret

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/belay/belay/internal/sys/userfile"
)

// HasMask reports whether a call's arguments may hold a mask.
func HasMask(input json.RawMessage) bool { return strings.Contains(string(input), maskPrefix) }

// Unmask returns a call's arguments with each mask replaced by its value. That is allowed only if every file that
// the call writes holds the value already, so a secret is neither lost nor copied. The error is for the model.
func (s *Set) Unmask(input json.RawMessage, writes []string) (json.RawMessage, error) {
	if s == nil {
		return input, nil
	}
	contents := make([]string, len(writes))
	for i, path := range writes {
		raw, _ := userfile.Head(path, maxEditedBytes)
		contents[i] = userfile.Text(raw)
		s.learnKeys("", contents[i]) // an earlier run may have shown their masks
	}
	inAll := func(text string) bool {
		return len(contents) > 0 && !slices.ContainsFunc(contents, func(c string) bool { return !strings.Contains(c, text) })
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	unmasked := regexp.MustCompile(`\[secret:[^]\s"\\]+]`).ReplaceAllStringFunc(string(input), func(mask string) string {
		value := s.values[mask]
		switch {
		case inAll(mask): // the file really says that
		case value != "" && inAll(value):
			return inJSON(value)
		case value != "" || slices.ContainsFunc(writes, HoldsSecrets): // an earlier run may have had the mask
			err = fmt.Errorf("not run: %s is a mask that you are shown in place of a secret, and using it here would put the mask "+
				"where the value belongs. Only an edit to a file that already holds the value may repeat it. "+
				"Have a command read the value from its file or variable instead", mask)
		}
		return mask
	})
	return json.RawMessage(unmasked), err
}

// inJSON returns text as it is written inside a JSON string.
func inJSON(text string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return b.String()[1 : b.Len()-2]
}
