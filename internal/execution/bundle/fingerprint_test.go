package bundle

import (
	"reflect"
	"testing"

	"github.com/hankloom/hankloom/internal/hank"
)

// A new field of the hank fails this test until someone decides whether an edit of it redoes the work.
func TestEveryFieldOfARigOrAGateIsHashed(t *testing.T) {
	for own, hashed := range map[reflect.Type]reflect.Type{
		reflect.TypeFor[hank.RigItem]():     reflect.TypeFor[hashedRigItem](),
		reflect.TypeFor[hank.Copy]():        reflect.TypeFor[hashedCopy](),
		reflect.TypeFor[hank.Command]():     reflect.TypeFor[hashedCommand](),
		reflect.TypeFor[hank.OutputGroup](): reflect.TypeFor[hashedOutputGroup](),
		reflect.TypeFor[hank.GateItem]():    reflect.TypeFor[hashedGateItem](),
		reflect.TypeFor[File]():             reflect.TypeFor[hashedFile](),
	} {
		for _, field := range reflect.VisibleFields(own) {
			if _, ok := hashed.FieldByName(field.Name); !ok {
				t.Errorf("%s lacks %s.%s; add it as fingerprint.go says, or exempt it here", hashed, own, field.Name)
			}
		}
	}
}
