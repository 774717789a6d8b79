// Command picket finds sandbox escapes, harmful actions, prompt injection and leaked secrets in AI-agent telemetry.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"picket/internal/text"
)

const exitError = 2

// exitCode ends the process with a code, after the command has said what there was to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit code %d", int(e)) }

// commands is filled by each command's own file.
var commands []func() *cobra.Command

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first signal drains; a second one ends the process at once.
	context.AfterFunc(ctx, stop)

	err := newRootCommand().ExecuteContext(ctx)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		for line := range strings.SplitSeq(strings.TrimSpace(err.Error()), "\n") {
			fmt.Fprintln(os.Stderr, "picket:", text.Line(strings.TrimSpace(line)))
		}
		return exitError
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "picket",
		Short: "Find sandbox escapes, harmful actions, prompt injection and leaked secrets in AI-agent telemetry",
		Example: `  picket demo                  # everything in one process, with made-up agent runs
  picket scan runs/            # scan saved runs; needs no service
  picket hook install claude   # send your own agent's calls to picket serve
  picket serve --kafka-brokers kafka:9092`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w (see '%s --help')", err, cmd.CommandPath())
	})
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}
