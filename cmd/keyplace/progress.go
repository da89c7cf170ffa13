package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// progress draws a bar on standard error, if that is a terminal and the work takes a while.
type progress struct {
	options []progressbar.Option
	began   time.Time

	mu      sync.Mutex
	bar     *progressbar.ProgressBar
	stage   string
	visible bool
}

func newProgress(cmd *cobra.Command, inBytes bool) *progress {
	return &progress{
		began: time.Now(), visible: term.IsTerminal(int(os.Stderr.Fd())),
		options: []progressbar.Option{
			progressbar.OptionSetWriter(cmd.ErrOrStderr()), progressbar.OptionThrottle(100 * time.Millisecond),
			progressbar.OptionShowBytes(inBytes), progressbar.OptionShowCount(), progressbar.OptionClearOnFinish(),
		},
	}
}

func (p *progress) set(done, total int64) { p.setStage("reading", done, total) }

func (p *progress) setStage(stage string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.visible || time.Since(p.began) < 300*time.Millisecond {
		return
	}
	if p.bar == nil || p.stage != stage || total >= 0 && p.bar.GetMax64() != total {
		if p.bar != nil {
			_ = p.bar.Finish()
		}
		p.stage, p.bar = stage, progressbar.NewOptions64(total, append(p.options, progressbar.OptionSetDescription(stage))...)
	}
	_ = p.bar.Set64(done)
}

// clear removes the bar for good.
func (p *progress) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.visible = false; p.bar != nil {
		_ = p.bar.Finish()
	}
}
