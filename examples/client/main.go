// Client starts a hank on a pool, approves one of its steps, and prints the result.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/api"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: client HANK APPROVAL-ID")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, hank, approval string) error {
	c, err := client.Dial(client.Options{HostPort: os.Getenv("TEMPORAL_ADDRESS")})
	if err != nil {
		return err
	}
	defer c.Close()

	start := client.StartWorkflowOptions{TaskQueue: api.TaskQueue}
	workflow, err := c.ExecuteWorkflow(ctx, start, api.WorkflowType, api.Argument{Hank: hank})
	if err != nil {
		return err
	}
	id := workflow.GetID()
	fmt.Println("started", id)

	var result api.Result
	ended := make(chan error, 1)
	go func() { ended <- workflow.Get(ctx, &result) }()
	for {
		select {
		case <-time.After(time.Second):
			if err := approveIfAsking(ctx, c, id, approval); err != nil {
				return err
			}
		case err := <-ended:
			if err != nil {
				return err
			}
			fmt.Printf("%s for $%.2f, with the outputs %v\n", result.Status, result.CostUSD, result.Outputs)
			return nil
		}
	}
}

func approveIfAsking(ctx context.Context, c client.Client, id, approval string) error {
	reply, err := c.QueryWorkflow(ctx, id, "", api.StatusQuery)
	if err != nil {
		return err
	}
	var status api.Status
	if err := reply.Get(&status); err != nil {
		return err
	}
	if status.State != api.Asking {
		return nil
	}
	fmt.Println("waiting:", status.Waiting)

	update, err := c.UpdateWorkflow(ctx, client.UpdateWorkflowOptions{
		WorkflowID:   id,
		UpdateName:   api.Approve,
		Args:         []any{api.Answer{ID: approval, Note: "approved by the example"}},
		WaitForStage: client.WorkflowUpdateStageCompleted,
	})
	if err != nil {
		return err
	}
	return update.Get(ctx, nil)
}
