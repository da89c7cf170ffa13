package plan

// MaxFlows lets a test reach the limit quickly.
var MaxFlows = &maxFlows
