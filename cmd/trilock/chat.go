package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/trilock-project/trilock"
	"github.com/trilock-project/trilock/agent"
	"github.com/trilock-project/trilock/internal/engine"
	"github.com/trilock-project/trilock/internal/serve/chat"
)

func newChatCommand() *cobra.Command {
	var flags guardFlags
	var settings chat.Chat
	command := &cobra.Command{
		Use:   "chat [MESSAGE]",
		Short: "Talk to a model whose tool calls pass through the guard",
		Long: `Talk to a model whose tool calls pass through the guard.

The model is the policy's, or any OpenAI-compatible one given by --model-url. Its tools are
get_weather, read_file and, with --database, query_database. With no MESSAGE, each line of
standard input is one. Answers go to standard output and verdicts to standard error.`,
		Example: `  trilock chat --model-url http://127.0.0.1:8080/v1 --database company.db
  trilock chat --policy trilock.yaml "What does notes.txt say?"`,
		RunE: func(command *cobra.Command, args []string) error {
			settings.Out, settings.Log, settings.Interactive = command.OutOrStdout(), command.ErrOrStderr(), isTerminal(os.Stdin)
			return flags.withGuard(engine.Options{Approver: engine.TerminalApprover}, func(guard *engine.Guard) error {
				return settings.Run(command.Context(), (*trilock.Guard)(guard), strings.Join(args, " "), command.InOrStdin())
			})
		},
	}
	flags.addAll(command)
	addEndpointFlags(command, &settings.Endpoint)
	command.Flags().StringVar(&settings.Database, "database", "", "SQLite `file` for query_database")
	command.Flags().StringVar(&settings.WeatherURL, "weather-url", "", "`address` of an Open-Meteo server (default: the public one)")
	command.Flags().IntVar(&settings.MaxSteps, "max-steps", agent.DefaultMaxSteps, "most model calls for one answer")
	command.Flags().StringVar(&settings.Caller.Agent, "agent", "chat", "`name` for quotas, approvals and the audit log")
	command.Flags().StringVar(&settings.Caller.Role, "role", "", "`role` of the agent (default: the policy's)")
	return command
}

func addEndpointFlags(command *cobra.Command, endpoint *chat.Endpoint) {
	command.Flags().StringVar(&endpoint.URL, "model-url", "", "base `address` of an OpenAI-compatible API, such as http://127.0.0.1:8080/v1")
	command.Flags().StringVar(&endpoint.Model, "model", "", "the model's `id` at --model-url")
	command.Flags().StringVar(&endpoint.KeyEnv, "key-env", "", "environment `variable` that holds the key for --model-url")
}
