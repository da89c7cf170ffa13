//go:build unix

package migratetest

import (
	"encoding/json"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/keyplace/keyplace/cmd/keyplace/kafkatest"
)

// An application has two producers, a group that keeps up and one that has stopped part way.
type application struct {
	*rig
	producers    []*liveProducer
	prompt, idle *liveGroup
}

func startApplication(r *rig) *application {
	a := &application{
		rig: r, producers: []*liveProducer{{name: "p"}, {name: "q"}},
		prompt: &liveGroup{name: r.source + "-prompt"}, idle: &liveGroup{name: r.source + "-idle"},
	}
	for _, p := range a.producers {
		p.start(r, r.Cluster, r.source)
	}
	a.prompt.start(r, r.Cluster, r.source)
	a.idle.start(r, r.Cluster, r.source)
	a.idle.await(r, 100)
	a.idle.stop()
	return a
}

var hasty = []string{"--lease", "500ms"}

// killed runs a step several times, and kills it at a seeded moment each time.
func (a *application) killed(step string, flags ...string) {
	for i := range a.Kills / 8 {
		p := a.start(step, append(flags, hasty...)...)
		time.Sleep(time.Duration(300+a.IntN(900)) * time.Millisecond)
		if i == 0 {
			a.Disturb()
		}
		_ = p.Process.Kill()
		<-p.exited
		if p.ProcessState.Exited() {
			a.wait(p, 0, "")
		}
	}
}

func (a *application) awaitOutput(p *process, text string) {
	a.t.Helper()
	kafkatest.Eventually(a.t, text, func() bool { return strings.Contains(p.output.String(), text) || !p.running() })
	if !p.running() {
		a.t.Fatalf("%s ended without %q:\n%s", p.Args[2], text, &p.output)
	}
}

func (a *application) stopProducers() {
	for _, p := range a.producers {
		p.stop()
	}
}

// pause takes the application through cutover or back, with everything stopped for a moment.
func (a *application) pause(step string, into *kafkatest.Cluster, topic string) {
	a.killed(step, "--quiet", "1h")
	a.stopProducers()
	a.killed(step, "--quiet", "200ms")
	p := a.start(step, "--quiet", "200ms")
	a.awaitOutput(p, "Waiting for these groups to stop: "+a.prompt.name)
	a.prompt.stop()
	a.wait(p, 0, "It is safe to switch.")
	a.prompt.start(a.rig, into, topic)
	for _, p := range a.producers {
		p.start(a.rig, into, topic)
	}
	time.Sleep(200 * time.Millisecond)
}

// finish wants the topic whole, and both groups to read all that they have not.
func (a *application) finish(c *kafkatest.Cluster, topic string, partitions int) {
	a.t.Helper()
	a.stopProducers()
	total := a.checkLive(c, topic, partitions, a.producers)
	a.idle.start(a.rig, c, topic)
	a.prompt.await(a.rig, total)
	a.idle.await(a.rig, total)
	a.run(0, "Verified", "verify")
}

func pausedCutover(t *testing.T, env Env) {
	a := startApplication(newRig(t, env))
	a.pause("cutover", a.into, a.target)
	a.finish(a.into, a.target, targetPartitions)
}

// SecondCluster moves to env.Other.
func SecondCluster(t *testing.T, env Env) {
	r := newRig(t, env)
	r.into, r.target = env.Other, r.source
	a := startApplication(r)
	a.pause("cutover", a.into, a.target)
	a.finish(a.into, a.target, targetPartitions)
}

func wayBack(t *testing.T, env Env) {
	a := startApplication(newRig(t, env))
	kills := a.Kills
	a.Kills = 0
	a.pause("cutover", a.into, a.target)
	a.Kills = kills
	a.pause("back", a.Cluster, a.source)
	a.stopProducers()
	a.run(0, "Copied", "copy") // what was written since the way back, and no echo of it
	a.checkLive(a.into, a.target, targetPartitions, a.producers)
	a.finish(a.Cluster, a.source, sourcePartitions)
}

// rollingCutover moves the groups first, and then one producer after another.
func rollingCutover(t *testing.T, env Env) {
	a := startApplication(newRig(t, env))
	a.killed("copy", "--follow")
	following := a.start("copy", append(hasty, "--follow")...)
	a.awaitOutput(following, "Caught up.")
	a.run(1, "Group "+a.prompt.name+": not moved; it is active", "groups", "--all-groups")
	a.prompt.stop()
	a.run(0, "Moved group "+a.prompt.name, "groups", "--all-groups")
	a.prompt.start(a.rig, a.into, a.target)

	for _, p := range a.producers {
		p.stop()
		// A deploy takes longer than the copy is behind.
		a.awaitCopyOf(p)
		p.start(a.rig, a.into, a.target)
		_ = following.Process.Kill()
		<-following.exited
		a.killed("copy", "--follow")
		following = a.start("copy", append(hasty, "--follow")...)
		a.awaitOutput(following, "Caught up.")
	}
	_ = following.Process.Signal(syscall.SIGTERM)
	a.wait(following, 0, "Copied")
	a.run(0, "It is safe to switch.", "cutover", "--quiet", "200ms")

	status := a.start("status", "--json")
	a.wait(status, 0, "")
	var got struct {
		Behind int
		Groups []struct{ Moved bool }
	}
	if err := json.Unmarshal([]byte(status.output.String()), &got); err != nil || got.Behind != 0 || len(got.Groups) != 2 || !got.Groups[0].Moved || !got.Groups[1].Moved {
		t.Errorf("status gave %s", &status.output)
	}
	a.finish(a.into, a.target, targetPartitions)
}

// awaitCopyOf waits until the group on the target has read all of a stopped producer's records.
func (a *application) awaitCopyOf(p *liveProducer) {
	kafkatest.Eventually(a.t, "the copy of "+p.name, func() bool {
		a.prompt.mu.Lock()
		defer a.prompt.mu.Unlock()
		read := 0
		for key, highest := range a.prompt.highest {
			if strings.HasPrefix(key, p.name+"-") {
				read += highest
			}
		}
		return read == p.written
	})
}
