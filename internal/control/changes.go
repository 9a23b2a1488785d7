package control

import (
	"fmt"

	"github.com/hankloom/hankloom/internal/execution/record"
	"github.com/hankloom/hankloom/internal/plan"
)

// rigChange says what an edit to its rig means for the codon that is under way, or returns "".
func rigChange(current record.Current, was, now plan.Step) string {
	head := current.Head.State
	at := head.At
	if len(at) > 0 && was.Path(at) == nil {
		return ""
	}
	if len(at) == 0 || head.Stage == plan.Done {
		at = was.Following(at)
	}
	if at == nil || now.Path(at) == nil || was.At(at).Rig == now.At(at).Rig {
		return ""
	}
	underWay := current.Run != "" && current.Ended == "" && current.Rewind == nil
	if underWay && was.At(at).Rig == "" && !head.Owes() {
		return fmt.Sprintf("%s starts over, because it now has a rig", at)
	}
	if head.Owes() || (underWay && head.Stage == plan.Rigged) {
		return fmt.Sprintf("The rig of %s has run already, so its edit does not reach that codon. "+
			"Edit the workspace's copy too, or roll back to the codon before", at)
	}
	return ""
}
