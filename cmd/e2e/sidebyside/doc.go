// Package sidebyside tests that a reader behind feedweir is never worse off than
// one that goes direct. It holds only tests, and knows feedweir only as a binary.
//
// A story is what happens to a publisher's site. Each real reader subscribes to
// every story's site twice, directly and through feedweir, and whenever the story
// says read, both refresh and what they stored is compared.
//
//	stories_test.go     the stories; start here
//	steps_test.go       what can happen in one
//	publishers_test.go  how each kind of site writes its feed
//	readers_test.go     the readers
//	compare_test.go     what counts as worse
//
// Time plays no part. Feedweir is told to fetch after each step, so the test is
// about what readers get, not how soon.
//
// Pick stories with -run 'SideBySide/podcast/move'. The environment chooses the rest:
//
//	SIDEBYSIDE_READERS=newsboat,sfeed  only these readers
//	SIDEBYSIDE_FRESHRSS=/path/source   where FreshRSS is, which runs only if it is named
//	SIDEBYSIDE_SEEDS=100-140           other random stories
//	SIDEBYSIDE_BINARY=/path/feedweir   this binary, not one built from the tree
package sidebyside
