// Package gate decides on, and opens, whatever a repository controls. It parses nothing that it
// opens. The rules are in docs/access.md.
//
// Every read takes the same three steps.
//
//  1. A path is resolved to a route: where it ends, and each link on the way. A route is only a
//     hint, since the tree can change at any moment.
//  2. [decision.decide] judges the route for one purpose, and gives a grant or a refusal. It opens
//     nothing. decide.go, rules.go, shipped.go and pins.go are all of it.
//  3. open.go has the route's end opened from the grant's anchor, a directory that the user chose,
//     following no link. Type, size and pin are checked on that descriptor.
//
// So the file that opens is at the very path that was judged. A stale hint can make a read fail,
// but cannot move it.
package gate
