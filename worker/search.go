package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	enumspb "go.temporal.io/api/enums/v1"
	"go.temporal.io/api/operatorservice/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/hankloom/hankloom/api"
)

var searchAttributes = map[string]enumspb.IndexedValueType{
	api.HankAttribute:  enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	api.StepAttribute:  enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	api.StateAttribute: enumspb.INDEXED_VALUE_TYPE_KEYWORD,
	api.CostAttribute:  enumspb.INDEXED_VALUE_TYPE_DOUBLE,
}

// addSearchAttributes reports whether the namespace has Hankloom's, adding them if it may.
func addSearchAttributes(ctx context.Context, o Options) bool {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if err := ensureSearchAttributes(ctx, o.Client, o.Namespace); err != nil {
		o.Log.Warn("doing without search attributes", "error", err)
		return false
	}
	return true
}

func ensureSearchAttributes(ctx context.Context, c client.Client, namespace string) error {
	// A query passes with some wrong types too, and then every workflow task would fail.
	list := &operatorservice.ListSearchAttributesRequest{Namespace: namespace}
	listed, _ := c.OperatorService().ListSearchAttributes(ctx, list) // it may be forbidden
	for name, has := range listed.GetCustomAttributes() {
		if want, ours := searchAttributes[name]; ours && has != want {
			return fmt.Errorf("the namespace has %s as %s, not as %s", name, has, want)
		}
	}
	if canSearch(ctx, c) {
		return nil
	}
	add := &operatorservice.AddSearchAttributesRequest{Namespace: namespace, SearchAttributes: searchAttributes}
	_, refusal := c.OperatorService().AddSearchAttributes(ctx, add)
	// A refusal may only mean that another worker was first. New attributes take a moment to work.
	for !canSearch(ctx, c) {
		if refusal != nil || !sleep(ctx, 250*time.Millisecond) {
			return errors.Join(refusal, ctx.Err())
		}
	}
	return nil
}

// canSearch tries a query, which needs no operator's rights and works only once the attributes do.
func canSearch(ctx context.Context, c client.Client) bool {
	query := fmt.Sprintf(`%s = "" AND %s = "" AND %s = "" AND %s < 0.5`,
		api.HankAttribute, api.StepAttribute, api.StateAttribute, api.CostAttribute)
	_, err := c.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
	return err == nil
}
