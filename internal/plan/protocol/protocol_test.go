package protocol

import (
	"reflect"
	"strings"
	"testing"
)

func TestKeyPrefixKeepsIDsApart(t *testing.T) {
	if got := KeyPrefix("nightly_run-2"); got != "nightly_run-2" {
		t.Errorf("a safe id became %q", got)
	}
	long := strings.Repeat("x", 200)
	seen := map[string]string{}
	for _, id := range []string{"a-b", "a/b", "a b", "../a", long + "1", long + "2"} {
		key := KeyPrefix(id)
		if len(key) > 100 || strings.ContainsAny(key, "/. ") {
			t.Errorf("%q has the unsafe key %q", id, key)
		}
		if other, ok := seen[key]; ok {
			t.Errorf("%q and %q share the key %q", id, other, key)
		}
		seen[key] = id
	}
}

// A need that Equal forgets would leave a run on a worker that lacks it.
func TestEveryNeedIsCompared(t *testing.T) {
	for field := range reflect.TypeFor[Needs]().Fields() {
		var needs Needs
		value := reflect.ValueOf(&needs).Elem().FieldByIndex(field.Index)
		if value.Kind() == reflect.Bool {
			value.SetBool(true)
		} else {
			value.Set(reflect.ValueOf([]string{"name"}))
		}
		if needs.Equal(Needs{}) {
			t.Errorf("Equal overlooks %s", field.Name)
		}
	}
}
