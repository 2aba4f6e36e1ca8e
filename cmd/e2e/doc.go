// Package e2e tests the built binary, with real servers, readers and a browser.
package e2e
