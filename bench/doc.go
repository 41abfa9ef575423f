// Package bench measures beneath beside its peers, and tries its limits. It is a
// module of its own so that the peers stay out of the main go.mod.
package bench
