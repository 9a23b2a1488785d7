package checkpoint

import (
	"io"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/hankloom/hankloom/internal/storage/checkpoint/lines"
)

// mergeFile joins several versions of a regular file. Its mode and its content are merged apart.
func (m *merger) mergeFile(at spot, base *node, versions []version) (*node, error) {
	if !base.is(regular) {
		base = nil
	}
	var chmods, writes []version
	for _, v := range versions {
		if base == nil || v.node.perm != base.perm {
			chmods = append(chmods, v)
		}
		if base == nil || v.node.id != base.id {
			writes = append(writes, v)
		}
	}
	content, err := m.mergeContent(at, base, writes)
	if err != nil {
		return nil, err
	}
	merged := *content
	for _, v := range chmods {
		merged.perm = chmods[0].node.perm
		if v.node.perm != merged.perm {
			m.clash(at, chmods[0], v)
		}
	}
	return &merged, nil
}

// mergeContent returns a file that has the merged content.
func (m *merger) mergeContent(at spot, base *node, writes []version) (*node, error) {
	if len(writes) == 0 {
		return base, nil
	}
	first := writes[0]
	for _, other := range writes {
		if other.node.id == first.node.id {
			continue
		}
		if at.firstWins() && !at.keepsLines() {
			break
		}
		merged, err := m.mergeLines(at, base, writes)
		if err != nil || merged != nil {
			return merged, err
		}
		m.clash(at, first, other)
		break
	}
	return first.node, nil
}

// mergeLines returns nil unless every version is text. If lines clash, it records that.
func (m *merger) mergeLines(at spot, base *node, writes []version) (*node, error) {
	original, err := m.read(base, lines.MaxSize+1)
	if err != nil || !lines.IsText(original) {
		return nil, err
	}
	merger := lines.New(original)
	if at.keepsLines() {
		merger = lines.NewUnion(original)
	}
	for _, v := range writes {
		text, err := m.read(v.node, lines.MaxSize+1)
		if err != nil || !lines.IsText(text) {
			return nil, err
		}
		merger.Add(text)
	}
	first := writes[0].node
	text, clash := merger.Result()
	if clash != nil {
		m.clash(at, writes[clash.First], writes[clash.Second])
		return first, nil
	}
	return m.newFile(first.name, first.perm, text)
}

func (m *merger) newFile(name string, perm uint32, content []byte) (*node, error) {
	id, err := m.batch.Put(plumbing.BlobObject, content)
	m.made[id] = content
	return &node{name: name, kind: regular, perm: perm, id: id, vouched: vouchFor(name, content)}, err
}

// read returns the start of a file or a link's target, and nothing for anything else.
func (m *merger) read(n *node, limit int64) ([]byte, error) {
	if !n.isLeaf() {
		return nil, nil
	}
	if content, ok := m.made[n.id]; ok {
		return content, nil
	}
	blob, err := m.repo.db.Object(n.id)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	return io.ReadAll(io.LimitReader(&source{ctx: m.ctx, r: blob}, limit))
}
