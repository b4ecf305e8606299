//go:build e2e

package dashboard_test

import (
	"testing"

	"oyakata/internal/testkit/product"
)

func TestNodesAndALateEndingAreShown(t *testing.T) {
	p, page := open(t, "cluster: {listen: '127.0.0.1:14210', lease: 6s}")
	node := p.Invite("gpu", product.New(t, "workers: {job: {kind: shell}}"))
	page.See(".nodes", "Invited")
	node.Start()
	p.Run("delegate", "-w", "job", "echo > '"+p.Dir+"/began'\n"+p.Gate("go")+"echo after all")
	page.See(".nodes", "running 1 of 4")
	page.See("main", "job@gpu")
	p.AwaitFile("began")
	node.Kill()
	page.See(".nodes", "Offline")
	p.Wait("1")
	p.Write("go", "")
	node.Start()
	page.Open(p.Status().URL + "/tasks/1/attempts")
	page.See("main", "heard after it was taken for lost")
	page.See("main", "after all")
}
