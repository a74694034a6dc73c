package policy

// ParseRules is [ParseRule] for a list. It returns no rule unless it can read them all.
func ParseRules(texts []string) ([]Rule, error) {
	rules := make([]Rule, len(texts))
	for i, text := range texts {
		if err := rules[i].UnmarshalText([]byte(text)); err != nil {
			return nil, err
		}
	}
	return rules, nil
}
