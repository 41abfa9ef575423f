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
// sparse checkouts, Unicode forms and the details of frontmatter.
package model
