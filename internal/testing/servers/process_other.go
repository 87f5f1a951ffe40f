//go:build !linux

package servers

import "syscall"

// dieWithParent needs Linux. Elsewhere only the test's cleanup stops a process.
func dieWithParent() *syscall.SysProcAttr { return nil }
