package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestDocsListEveryKey(t *testing.T) {
	code := func(s string) string {
		if s == "" {
			return ""
		}
		return "`" + s + "`"
	}
	scopes := map[Scope]string{Personal: "never", TrustedProject: "if trusted", AnyProject: "yes"}
	var want strings.Builder
	want.WriteString("| Key | Meaning | Values | Default | Variable | From a project |\n|---|---|---|---|---|---|\n")
	for _, k := range Keys() {
		fmt.Fprintf(&want, "| %s | %s | %s | %s | %s | %s |\n", code(k.Name), k.Doc, k.Accepts(), code(k.Default), code(k.Env), scopes[k.Scope])
	}
	page, err := os.ReadFile("../../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(strings.ReplaceAll(string(page), "\r", ""), "\n"+want.String()+"\n") {
		t.Errorf("the table in docs/configuration.md should be:\n%s", want.String())
	}
}

func TestDefaultsAreInRange(t *testing.T) {
	for _, k := range Keys() {
		if clamped, err := k.field.set(k.Default); clamped || err != nil {
			t.Errorf("the default of %s is not %s", k.Name, k.Accepts())
		}
	}
}
