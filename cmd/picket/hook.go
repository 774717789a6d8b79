package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"picket/internal/app/client"
	"picket/internal/app/daemon"
	"picket/internal/app/hook"
	"picket/internal/text"
	"picket/pipeline"
	"picket/rules"
)

func init() { commands = append(commands, newHookCommand) }

// exitHookUsage stands in for exitError, because agents take exit code 2 for a refusal.
const exitHookUsage = 1

// hookFlags are the hook's own. install writes those that were given into the agent's settings.
type hookFlags struct {
	url, keyFile, denyAt string
	timeout              time.Duration
}

func newHookCommand() *cobra.Command {
	var flags hookFlags
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Send a coding agent's tool calls to picket, as one of the agent's hooks",
		Long: `Read one hook payload of Claude Code, Codex, Gemini CLI or Cursor from standard input, and send it to the daemon.

A failure never stops the agent: the hook says what went wrong, and exits with 0. With --deny-at, it checks the call
first, and refuses it if a finding is that severe. That is a seat belt, not a sandbox.`,
		Example: `  picket hook install claude-code
  picket hook install codex --deny-at high
  PICKET_KEY=... picket hook install cursor --url https://picket.example`,
		Args: func(cmd *cobra.Command, args []string) error { return hookUsage(cmd, cobra.NoArgs(cmd, args)) },
		RunE: func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	cmd.SetFlagErrorFunc(hookUsage)
	f := cmd.PersistentFlags()
	f.StringVar(&flags.url, "url", "", "`URL` of the daemon (default $"+client.URLVariable+", or the configured listener)")
	f.StringVar(&flags.keyFile, "key-file", "", "`FILE` that holds an ingest key (default $"+client.KeyVariable+", or the first admin key)")
	f.StringVar(&flags.denyAt, "deny-at", "", "refuse a call that has a finding of this `SEVERITY` or higher")
	f.DurationVar(&flags.timeout, "timeout", time.Second, "give up on the daemon after this `TIME`")
	configFlag(cmd)
	settingFlag(f, "data-dir", "data_dir", "`DIR` that holds the first admin key (default ~/.local/share/picket)")
	ruleFlags(cmd)
	cmd.AddCommand(newHookInstallCommand(&flags), newHookUninstallCommand())
	return cmd
}

func hookUsage(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "picket: %s (see '%s --help')\n", text.Line(err.Error()), cmd.CommandPath())
	return exitCode(exitHookUsage)
}

func (flags *hookFlags) severity() (denyAt rules.Severity, err error) {
	if flags.denyAt != "" {
		if err = denyAt.UnmarshalText([]byte(flags.denyAt)); err != nil {
			err = fmt.Errorf("--deny-at: %w", err)
		}
	}
	return denyAt, err
}

func (flags *hookFlags) destination(cmd *cobra.Command) (hook.Destination, error) {
	cfg, logger, err := loadConfig(cmd)
	return hook.Destination{KeyFile: flags.keyFile, Options: client.Options{
		Config: cfg, Logger: logger, URL: cmp.Or(flags.url, os.Getenv(client.URLVariable)), Key: os.Getenv(client.KeyVariable),
	}}, err
}

func (flags *hookFlags) run(cmd *cobra.Command) error {
	denyAt, err := flags.severity()
	if err != nil {
		return hookUsage(cmd, err)
	}
	to, configErr := flags.destination(cmd)
	hook.Run(cmd.Context(), hook.Options{
		DenyAt: denyAt, Timeout: flags.timeout, Stdin: cmd.InOrStdin(), Stdout: cmd.OutOrStdout(), Stderr: cmd.ErrOrStderr(),
		Send: func(ctx context.Context, payload []byte) error {
			if configErr != nil {
				return configErr
			}
			return to.Send(ctx, payload)
		},
		Pipeline: func() (options pipeline.Options, err error) {
			if configErr != nil {
				return options, configErr
			}
			options = daemon.PipelineOptions(to.Config, to.Logger)
			daemon.PaceCollector(cmd.Context())
			options.Detector, err = daemon.NewDetector(to.Config)
			return options, err
		},
	})
	return nil
}
