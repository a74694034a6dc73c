package policy

import (
	"fmt"
	"slices"
	"strings"
)

// Profile is the baseline of a policy: what happens when no rule says otherwise.
type Profile string

// The profiles.
const (
	ResearchReadonly Profile = "research_readonly" // reads, and inspects Git
	Assistant        Profile = "assistant"         // runs safe tools, and asks about the rest
	GeneralWorker    Profile = "general_worker"    // runs what is on its allow list, and denies the rest
	Developer        Profile = "developer"         // runs what the sandbox contains, and asks about the rest
	Unrestricted     Profile = "unrestricted"      // allows all but the hard denies and the ceiling's
)

// Profiles returns the profiles, from the one that allows least unasked to the one that allows most.
func Profiles() []Profile {
	return []Profile{ResearchReadonly, Assistant, GeneralWorker, Developer, Unrestricted}
}

// ParseProfile returns the profile of that name.
func ParseProfile(name string) (Profile, error) {
	var names []string
	for _, p := range Profiles() {
		if string(p) == name {
			return p, nil
		}
		names = append(names, string(p))
	}
	return "", fmt.Errorf("there is no profile %q; the profiles are %s", name, strings.Join(names, ", "))
}

func (p Profile) above(other Profile) bool {
	return slices.Index(Profiles(), p) > slices.Index(Profiles(), other)
}

// otherwise is the profile's answer to what it does not allow.
func (p Profile) otherwise() Verdict {
	switch p {
	case Unrestricted:
		return Allow
	case Developer, Assistant:
		return Ask
	}
	return Deny
}
