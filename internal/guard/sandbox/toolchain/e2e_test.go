//go:build linux && e2e

package toolchain

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// The toolchains are only asked: nothing here contacts the registries that they name.
func TestToolchainsReportTheirDefaultRegistries(t *testing.T) {
	sysroot, err := exec.Command("rustc", "--print", "sysroot").Output()
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	u := NewUser([]string{
		"HOME=" + home, "PATH=" + strings.TrimSpace(string(sysroot)) + "/bin:/usr/bin:" + os.Getenv("PATH"),
		"MAVEN_OPTS=-Duser.home=" + home, "PIP_CONFIG_FILE=" + os.DevNull, "npm_config_globalconfig=" + home + "/none", "XDG_CONFIG_HOME=" + os.DevNull,
	})
	sources := u.Sources(t.TempDir(), func(string) bool { return false })
	for i, q := range u.questions() {
		if q.name == "yarn" || q.name == "uv" {
			continue
		}
		registries := sources[i](t.Context())
		if len(registries) == 0 {
			t.Errorf("%s reports no registry", q.name)
		}
		for _, r := range registries {
			if t.Logf("%s: %s", q.name, r.URL); r.URL.Scheme != "https" {
				t.Errorf("%s reports %s", q.name, r.URL)
			}
		}
	}
}
