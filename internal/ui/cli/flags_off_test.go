package cli

import (
	"slices"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hankloom/hankloom/internal/execution"
)

func parsedLine(t *testing.T, args ...string) *commandLine {
	t.Helper()
	line := &commandLine{}
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	new(app).addCommandLine(flags, line)
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	if err := line.takeArguments(flags.Args(), false, nil); err != nil {
		t.Fatal(err)
	}
	return line
}

func TestAFalseOrEmptyFlagIsGiven(t *testing.T) {
	for _, flag := range execution.Flags() {
		if off := parsedLine(t, "--"+string(flag)+"=").Options.Off; !slices.Equal(off, []execution.Flag{flag}) {
			t.Errorf("--%s= turns off %v", flag, off)
		}
	}
	line := parsedLine(t, "--overwrite-output=false", "--ignore-rig-failures", "--output=false", "--copy=0", "--no-autostart=false", "-p=0")
	if o := line.Options; !slices.Equal(o.Off, []execution.Flag{execution.OverwriteOutputFlag}) || !o.IgnoreRigFailures || o.Output != "false" {
		t.Errorf("the options are %+v", o)
	}
	if !line.Link || !line.Clients.Autostart || !line.Clients.FreePort {
		t.Errorf("the request is %+v", line.Request)
	}
}

func TestALoneArgumentThatIsNamedLikeAHankIsNoData(t *testing.T) {
	for _, name := range []string{"HANK.JSON", "a.Json", "job-1.0.0.hank", "JOB.HANK"} {
		if line := parsedLine(t, name); line.Hank != name || line.Data != "" {
			t.Errorf("%s gives the hank %q and the data %q", name, line.Hank, line.Data)
		}
	}
	if err := new(commandLine).takeArguments([]string{"hank.json", ""}, false, nil); err == nil {
		t.Error("an empty path is taken for the data")
	}
}
