/* Chains and appends audit records. */
#include "audit/audit.h"
