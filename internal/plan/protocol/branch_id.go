package protocol

// BranchWorkflowID is the id of the child workflow that runs a branch, at any depth,
// of one run of an execution. dirName is the branch's DirName.
func BranchWorkflowID(workflowID, run, dirName string) string {
	return KeyPrefix(workflowID) + "/" + run + "/" + dirName
}
