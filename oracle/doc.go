// Package oracle tests one promise: however a run was split, stopped or rewound,
// it ends as the straight run would.
//
// For each seed, the test:
//
//  1. makes a hank (generate_test.go) out of features (features_test.go);
//  2. runs it straight through with an interpreter (interpret_test.go, merge_test.go);
//  3. picks faults at points that the straight run passed (schedule_test.go);
//  4. runs it with the real binary, and deals those faults (drive_test.go);
//  5. compares the outputs, the effects and the exit status (oracle_test.go).
//
// A new feature joins with a line in features. If it adds a field to the format,
// it also goes in step, and the interpreter learns what it means.
//
// Nothing here imports the product, so that the two cannot share a mistake.
package oracle
