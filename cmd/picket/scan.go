package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"picket/internal/app/daemon"
	"picket/internal/app/scan"
	"picket/internal/config"
	"picket/rules"
	"picket/sink"
	"picket/telemetry"
)

func init() { commands = append(commands, newScanCommand) }

const (
	exitFailOn = 1
	autoFormat = "auto"
)

// scanFlags holds the flags that are not handed to the scan as they are.
type scanFlags struct {
	minSeverity, failOn, maxRecordSize string
	baseline, since, until             string
	strict, store, policy              bool
}

func newScanCommand() *cobra.Command {
	var (
		flags   scanFlags
		options scan.Options
	)
	cmd := &cobra.Command{
		Use:   "scan PATH...",
		Short: "Scan saved telemetry, or a stretch of a Kafka topic, without a running service",
		Long: `Scan files, folders, globs or standard input ("-"). Formats, compression (gzip, zstd, bzip2) and
archives (zip, tar) are told by their content. Findings go to standard output, all else to standard error.

The exit code is 0, or 1 when --fail-on is reached, or 2 on an error, such as a file that cannot be read.`,
		Example: `  picket scan runs/ ~/.claude/projects
  zcat events.jsonl.gz | picket scan - --output jsonl --min-severity high
  picket scan 'evals/**/*.json' --output sarif --fail-on high > picket.sarif
  picket scan ~/.codex/sessions --report reports/
  picket scan history/ --store --project search
  picket scan runs/ --rules new.yaml --baseline old.jsonl
  picket scan --kafka-brokers kafka:9092 --since 24h`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			options.Paths = paths
			return runScan(cmd, &flags, options)
		},
	}
	f := cmd.Flags()
	f.StringVar(&options.Format, "format", autoFormat, "read every record as `FORMAT`: "+strings.Join(scanFormats(), ", "))
	f.StringVarP(&options.Output, "output", "o", "table", "write findings as `KIND`: table, jsonl, csv, sarif or ocsf")
	f.StringVar(&options.SummaryFile, "summary", "", "write the scan's counts as JSON to `FILE`")
	f.IntVar(&options.Top, "top", 5, "list the `N` riskiest executions at the end")
	f.StringVar(&options.ReportDir, "report", "", "write a report of each of those executions into `DIR`")
	f.StringVar(&flags.minSeverity, "min-severity", "", "show only findings of this `SEVERITY` or higher: low, medium, high, critical")
	f.StringVar(&flags.failOn, "fail-on", "", "exit 1 if a finding has this `SEVERITY` or higher")
	f.BoolVar(&flags.strict, "strict", false, "exit 2 if any record is rejected or scanned as plain text")
	f.BoolVarP(&options.Quiet, "quiet", "q", false, "print no progress and no closing summary")
	f.StringVar(&flags.baseline, "baseline", "", "show only what differs from the findings in `FILE`, written by --output jsonl")
	f.StringVar(&options.Project, "project", "", "`NAME` of the project of events that name none (default \"default\")")
	f.BoolVar(&flags.store, "store", false, "also write the findings to the store, as back-fill")
	f.BoolVar(&flags.policy, "policy", false, "use the store's custom patterns and allowlists (implied by --store, --data-dir and --clickhouse-dsn)")
	f.BoolVar(&options.ShowShadow, "show-shadow", false, "show the findings of rules in shadow too")
	f.BoolVar(&options.ShowAllowlisted, "show-allowlisted", false, "show allowlisted findings too")
	f.StringVar(&flags.since, "since", "", "replay Kafka from `TIME`: RFC 3339, a date, or a time ago such as 24h")
	f.StringVar(&flags.until, "until", "", "replay Kafka up to `TIME` (default now)")
	f.StringVar(&flags.maxRecordSize, "max-record-size", "512MiB", "reject a larger JSON document, and scan it as plain text (`SIZE`)")
	f.Int64Var(&options.Files.MaxExpansion, "max-expansion", 500, "refuse a file that expands past 128 MiB and `N` times its size")
	settingFlag(f, "kafka-brokers", "kafka.brokers", "Kafka brokers `A,B` to replay from")
	settingFlag(f, "kafka-topics", "kafka.topics", "Kafka topics `T,U` to replay (default agent-telemetry)")
	ruleFlags(cmd)
	storeFlags(cmd)

	severities := []string{"low", "medium", "high", "critical"}
	for name, choices := range map[string][]string{
		"format": scanFormats(), "output": {"table", "jsonl", "csv", "sarif", "ocsf"}, "min-severity": severities, "fail-on": severities,
	} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
	}
	return cmd
}

func scanFormats() []string { return append([]string{autoFormat}, telemetry.Formats()...) }

func runScan(cmd *cobra.Command, flags *scanFlags, options scan.Options) error {
	daemon.PaceCollector(cmd.Context())
	cfg, logger, err := loadConfig(cmd)
	if err != nil {
		return err
	}
	failOn, err := flags.parse(&options)
	if err != nil {
		return err
	}
	if err := flags.chooseSource(cmd, cfg, &options); err != nil {
		return err
	}
	options.Stdout, options.Stderr, options.Files.Stdin = cmd.OutOrStdout(), cmd.ErrOrStderr(), cmd.InOrStdin()
	options.Files.Strict = flags.strict
	options.Terminal = term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"
	options.Finish = flags.store || flags.strict || options.SummaryFile != "" || options.ReportDir != "" || failOn != 0
	// Left alone, a closed pipe would end the process in the middle of a back-fill, or before its verdict.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	options.Pipeline = daemon.PipelineOptions(cfg, logger)
	if options.Pipeline.Detector, err = daemon.NewDetector(cfg); err != nil {
		return err
	}
	options.Pipeline.RetryFor = 0
	if flags.store || flags.policy || cmd.Flags().Changed("data-dir") || cmd.Flags().Changed("clickhouse-dsn") {
		st, err := scan.UseStore(cmd.Context(), cfg, &options, flags.store)
		if err != nil {
			return err
		}
		defer st.Close()
		if flags.store {
			defer st.RecountOrWarn(cmd.Context())
		}
	}
	summary, err := scan.Run(cmd.Context(), options)
	if err != nil {
		return err
	}
	return flags.verdict(summary, failOn, cmd.ErrOrStderr())
}

// parse checks every flag before any work is done.
func (flags *scanFlags) parse(options *scan.Options) (failOn rules.Severity, err error) {
	var problems []error
	check := func(name string, err error) {
		if err != nil {
			problems = append(problems, fmt.Errorf("--%s: %w", name, err))
		}
	}
	if flags.minSeverity != "" {
		check("min-severity", options.MinSeverity.UnmarshalText([]byte(flags.minSeverity)))
	}
	if flags.failOn != "" {
		check("fail-on", failOn.UnmarshalText([]byte(flags.failOn)))
	}
	_, err = sink.NewStream(options.Output, io.Discard)
	check("output", err)
	if !slices.Contains(scanFormats(), options.Format) {
		check("format", fmt.Errorf("unknown format %q: use one of %s", options.Format, strings.Join(scanFormats(), ", ")))
	}
	if options.Format == autoFormat {
		options.Format = ""
	}
	var size config.Size
	if err := size.UnmarshalText([]byte(flags.maxRecordSize)); err != nil || size < config.KiB || size > 2*config.GiB {
		check("max-record-size", errors.New("must be a size from 1KiB to 2GiB"))
	}
	options.Files.MaxRecordSize = int64(size)
	if options.Top < 0 || options.Top > 1000 {
		check("top", errors.New("must be from 0 to 1000"))
	}
	if options.Files.MaxExpansion < 1 {
		check("max-expansion", errors.New("must be at least 1"))
	}
	if flags.baseline != "" && len(problems) == 0 {
		options.Baseline, err = scan.ReadBaseline(flags.baseline)
		problems = append(problems, err)
	}
	return failOn, errors.Join(problems...)
}

func (flags *scanFlags) chooseSource(cmd *cobra.Command, cfg config.Config, options *scan.Options) (err error) {
	replay := slices.ContainsFunc([]string{"since", "until", "kafka-brokers", "kafka-topics"}, cmd.Flags().Changed)
	switch {
	case replay && len(options.Paths) > 0:
		return errors.New("--since, --until and --kafka-* replay Kafka, and cannot be given with paths")
	case replay:
		options.Replay, err = scan.Replay(cfg, flags.since, flags.until)
		return err
	case len(options.Paths) > 0:
		return nil
	}
	if stdin, err := os.Stdin.Stat(); err != nil || stdin.Mode()&os.ModeCharDevice != 0 {
		return errors.New("nothing to scan: name files or folders, or '-' for standard input (see 'picket scan --help')")
	}
	options.Paths = []string{"-"}
	return nil
}

// verdict puts errors first: a gate that could not read everything has not passed or failed.
func (flags *scanFlags) verdict(summary *scan.Summary, failOn rules.Severity, stderr io.Writer) error {
	switch {
	case summary.Unreadable+summary.NotStored > 0:
		return exitCode(exitError)
	case flags.strict && summary.Rejected+summary.Fallbacks > 0:
		return fmt.Errorf("--strict: %d rejected, %d of no known format", summary.Rejected, summary.Fallbacks)
	case failOn != 0 && summary.Worst >= failOn:
		fmt.Fprintf(stderr, "picket: --fail-on %s: a finding is %s\n", failOn, summary.Worst)
		return exitCode(exitFailOn)
	}
	return nil
}
