import { z } from "zod";

/** Agents that speak the Agent Client Protocol, each by its name and its argv. */
export const agentsSchema = z.record(z.string(), z.array(z.string()).min(1));
