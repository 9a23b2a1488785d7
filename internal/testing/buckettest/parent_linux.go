package buckettest

import "syscall"

// dieWithParent ends the server when a test that times out skips its cleanups.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
