package plan

// These let a test reach the limits quickly.
var MaxFlows, MaxOptionalFlows = &maxFlows, &maxOptionalFlows
