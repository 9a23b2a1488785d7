package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

func TestInitGivesSomethingToRun(t *testing.T) { firstSteps(newWorld(t), binary) }

// firstSteps does what a new user is told to.
func firstSteps(w *world, hankloom string) {
	says(w.t, w.startProgram(hankloom, "init", "my hank").wait(0), "hank.json", "cd 'my hank'", "hankloom hank.json data --rehearse -o out")
	says(w.t, w.startProgram(hankloom, "init", "my hank").wait(1), "is not empty")
	w.dir = w.path("my hank")
	w.startProgram(hankloom, "validate", "hank.json").wait(0)
	says(w.t, w.startProgram(hankloom, words("hank.json data --rehearse -o out")...).wait(0), "Finished.")
	equal(w.t, "there is a digest", w.read("out/digest.md") != "", true)
}

func TestReleaseArchive(t *testing.T) {
	if os.Getenv("HANKLOOM_TEST_DIST") != "1" {
		t.Skip("set HANKLOOM_TEST_DIST=1 to build a release archive and try it")
	}
	w := newWorld(t)
	dist := exec.Command("bash", "../.ci/dist", runtime.GOOS+"/"+runtime.GOARCH)
	dist.Env = append(append([]string{"DIST_TRIMPATH=false"}, os.Environ()...), "DIST_DIR="+w.path("dist"), "DIST_VERSION=v1.2.3")
	if out, err := dist.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	name := fmt.Sprintf("hankloom_1.2.3_%s_%s", runtime.GOOS, runtime.GOARCH)
	equal(t, "checksums", w.read("dist/checksums.txt"), fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256([]byte(w.read("dist/"+name+".tar.gz"))), name))
	w.startProgram("tar", "-xzf", "dist/"+name+".tar.gz").wait(0)
	for file, text := range map[string]string{
		"LICENSE": "Apache License", "NOTICE": "The Hankloom authors", "README.md": "Hankloom", "docs/reports.md": "hankloom report",
		"THIRD-PARTY-NOTICES": "Temporal Technologies",
	} {
		says(t, w.read(name+"/"+file), text)
	}
	hankloom := w.path(name + "/hankloom")
	equal(t, "version", w.startProgram(hankloom, "version").wait(0), "1.2.3\n")
	firstSteps(w, hankloom)
}
