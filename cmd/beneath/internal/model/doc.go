// Package model is docs/access.md as a program: given a [World], it says who
// may read what. Only tests use it. Those of package cli build each world on
// disk and hold the product to these answers.
//
// Rules 1 to 6 are in rules.go, and rule 7 in pins.go. [NewWorld] makes the worlds.
//
// The model is evidence only while it is independent. So it imports nothing of this
// module, does no I/O, and prefers the plain way to the fast one. When it disagrees
// with the product, the docs decide. Where they leave a choice open, such as which of
// two routes stands for a skill, it states the product's choice.
//
// It leaves out limits, strict options, special files, damaged stores, submodules,
// sparse checkouts, Unicode forms, the details of frontmatter, and the roots and plugins
// of --client. Those have tests of their own.
//
// # What is compared
//
// The worlds have every kind of root, Git indexes, nested checkouts, approvals, pins and
// gating, and the tests fail unless they reach both sides of each rule. While a world does not
// change, these must equal what the model says:
//
//   - the catalog, each listing, each pin, and the number of skills that validate checks;
//   - each read through the library and serve, with the code of a refusal and the folder to approve;
//   - what an instruction file gives by a link or an import, and which servers load;
//   - the rule and path of each error and dangling link in an audit, and the lock's skills and digests.
//
// These comparisons are not exact:
//
//   - A raced call may fail, and a raced search may offer a skill that another would hide. The
//     change may come at any point, so there is no one answer.
//   - A raced read may give the bytes that the change itself writes, even if they spoil the
//     SKILL.md. That file was checked a moment before, and the place was readable.
//   - Only the needed diagnostics are required, since the rules do not govern warnings. Others must
//     quote no refused file, and ask for no other approval. Of a missing file only the failure is checked.
//   - A server's file that has two names may be locked under either.
package model
