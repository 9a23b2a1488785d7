package objects

import (
	"os"
	"strings"
	"testing"
)

const hello = "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want an error that says %q", err, words)
	}
}

func TestADamagedObjectIsDetectedAndMended(t *testing.T) {
	d := Dir(t.TempDir())
	for _, damage := range []string{"jello", "", "hello!"} {
		id, err := d.Put(t.Context(), strings.NewReader("hello"))
		check(t, err)
		if data, err := Read(t.Context(), d, id); id != hello || string(data) != "hello" || err != nil {
			t.Fatalf("%s holds %q, %v", id, data, err)
		}
		if info, err := os.Stat(d.path(id)); err != nil || info.Mode() != 0o600 {
			t.Errorf("the object is not private: %v, %v", info, err)
		}
		check(t, os.WriteFile(d.path(id), []byte(damage), 0o600))
		_, err = Read(t.Context(), d, id)
		refused(t, err, "damaged")
		refused(t, d.CopyTo(t.Context(), Dir(t.TempDir()), id), "damaged")
	}
}

// edited is a file that someone saves between two readings.
type edited struct{ *strings.Reader }

func (e edited) Seek(int64, int) (int64, error) {
	e.Reset("jello")
	return 0, nil
}

func TestContentThatChangesIsNotStored(t *testing.T) {
	d := Dir(t.TempDir())
	_, err := d.Put(t.Context(), edited{strings.NewReader("hello")})
	refused(t, err, "changed")
	_, err = d.Open(t.Context(), hello)
	refused(t, err, "no such file")
}

func TestOnlyAHashIsAnID(t *testing.T) {
	for _, id := range []string{"", "a", "../format", hello[2:]} {
		_, err := Dir(t.TempDir()).Open(t.Context(), id)
		refused(t, err, "not an object id")
	}
}

func TestAnUnknownFormatIsRefused(t *testing.T) {
	path := t.TempDir() + "/new/store"
	for range 2 {
		_, err := OpenDir(path)
		check(t, err)
	}
	for text, words := range map[string]string{"2\n": "upgrade", "junk": "format number"} {
		check(t, os.WriteFile(path+"/format", []byte(text), 0o644))
		_, err := OpenDir(path)
		refused(t, err, words)
	}
}
