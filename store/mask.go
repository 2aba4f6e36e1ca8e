package store

import "feedweir/store/internal/mask"

// ReplaceSecrets returns an address with each part that may be secret replaced.
func ReplaceSecrets(address string, replace func(secret string) string) string {
	return mask.Replace(address, replace)
}

// LooksRandom tells a token from words run together.
func LooksRandom(run string) bool { return mask.LooksRandom(run) }
