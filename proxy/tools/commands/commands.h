/* The subcommands of `levee`. Each parses its own options, and prints its own --help. */
#pragma once

enum { EXIT_USAGE = 2 };

/* argv[0] is "levee NAME", which getopt_long puts before its messages. */
int command_add(int argc, char **argv);
int command_approvals(int argc, char **argv);
int command_approve(int argc, char **argv);
int command_audit(int argc, char **argv);
int command_check(int argc, char **argv);
int command_console(int argc, char **argv);
int command_doctor(int argc, char **argv);
int command_guard(int argc, char **argv);
int command_kill(int argc, char **argv);
int command_mcp(int argc, char **argv);
int command_odbc_setup(int argc, char **argv);
int command_pause(int argc, char **argv);
int command_push(int argc, char **argv);
int command_reject(int argc, char **argv);
int command_revoke(int argc, char **argv);
int command_resume(int argc, char **argv);
int command_scan(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_sessions(int argc, char **argv);
int command_status(int argc, char **argv);
int command_verifier(int argc, char **argv);
