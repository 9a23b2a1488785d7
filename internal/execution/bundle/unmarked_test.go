package bundle

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/hankloom/hankloom/internal/hank"
	"github.com/hankloom/hankloom/internal/hank/model"
)

func TestAStoredPromptInUnmarkedUTF16IsStillRead(t *testing.T) {
	h, store := sample(t)
	for _, text := range []string{"Go", "Café 🙂\nend\n", "Привет, мир", "请阅读所有文件并写一份摘要。\n"} {
		for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
			saved, err := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String(text)
			check(t, err)
			write(t, h, "a-b", saved)
			prompt, err := frozen(t, store, h).Prompt(t.Context(), store, &h.Steps[0], hank.Values{})
			check(t, err)
			equal(t, prompt.User, text)
		}
	}
}

func TestAResumeRereadsUnmarkedUTF16OnlyIfItIsUnchanged(t *testing.T) {
	h, store := sample(t)
	write(t, h, "hank.json", `{"hank": [{"id": "a", "name": "A", "model": "sonnet", "continuationMode": "fresh", "promptFile": "a-b"}]}`)
	write(t, h, "a-b", "G\x00o\x00")
	opts := hank.Options{Resolve: model.NewCatalog(nil).Resolve}
	loads := func() bool {
		loaded, _ := hank.Load(h.Root, opts)
		return loaded != nil
	}
	equal(t, loads(), false)
	opts.AsStored = frozen(t, store, h).AsStored
	equal(t, loads(), true)
	write(t, h, "a-b", "N\x00o\x00")
	equal(t, loads(), false)
}
