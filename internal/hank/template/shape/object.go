package shape

import (
	"bytes"
	"encoding/json"
	"slices"
)

// object is a JSON object that keeps its order, which a model follows as it writes.
type object []member

type member struct {
	key   string
	value json.RawMessage
}

func (o object) index(key string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.key == key })
}

func (o object) get(key string) json.RawMessage {
	if i := o.index(key); i >= 0 {
		return o[i].value
	}
	return nil
}

func (o *object) set(key string, value any) {
	if i := o.index(key); i >= 0 {
		(*o)[i].value = encode(value)
	} else {
		*o = append(*o, member{key: key, value: encode(value)})
	}
}

// MarshalJSON implements json.Marshaler.
func (o object) MarshalJSON() ([]byte, error) {
	parts := make([][]byte, len(o))
	for i, m := range o {
		parts[i] = slices.Concat([]byte(encode(m.key)), []byte(":"), m.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}")), nil
}

func readObject(data []byte) (o object, ok bool) {
	d := json.NewDecoder(bytes.NewReader(data))
	if first, _ := d.Token(); first != json.Delim('{') {
		return nil, false
	}
	for d.More() {
		token, _ := d.Token()
		key, ok := token.(string)
		var value json.RawMessage
		if !ok || d.Decode(&value) != nil {
			return nil, false
		}
		o.set(key, value)
	}
	return o, true
}

// encode is for values that are known to have a JSON form.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	e := json.NewEncoder(&out)
	e.SetEscapeHTML(false)
	_ = e.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}
