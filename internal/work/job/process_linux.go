package job

import (
	"bytes"
	"fmt"
	"os"
)

// startOf returns "" if there is no such process.
func startOf(pid int) string {
	const startTime = 19 // counted from the field after the name, which may hold spaces
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > startTime {
		return string(fields[startTime])
	}
	return ""
}
