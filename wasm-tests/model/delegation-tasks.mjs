// Tasks for delegation.check.mjs. Each names the things to look up, one for each sub-agent that it asks for.

const stock = {
  name: "get_stock",
  description: "Get the number of units in stock for a product.",
  parameter: "product",
};
const meter = {
  name: "read_meter",
  description: "Read the electricity meter of a building.",
  parameter: "building",
};

const withTool = (tool, tasks) => tasks.map(([prompt, ...things]) => ({ tool, prompt, things }));

/** The built-in prompts and tool results were worded with these in view. */
export const tuned = withTool(stock, [
  ["Use a sub-agent to find out how many bolts are in stock.", "bolt"],
  [
    "Spawn two sub-agents: one to check the stock of nails, and one to check the stock of screws. Tell me both numbers.",
    "nail",
    "screw",
  ],
  ["Spawn a sub-agent to check the stock of hammers, then tell me the number.", "hammer"],
  ["Use two sub-agents in parallel to get the stock of ropes and the stock of chains.", "rope", "chain"],
  ["How many ladders do we have in stock? Ask a sub-agent.", "ladder"],
  ["Get the stock of saws and drills. Use one sub-agent for each product.", "saw", "drill"],
]);

/** No wording was chosen on these. Keep it so: move a task to `tuned` before you tune on it. */
export const heldOut = withTool(meter, [
  ["Have a sub-agent read the electricity meter of the library, and report the reading.", "library"],
  [
    "Spawn one sub-agent to read the school's meter and another to read the museum's meter, then give me the two readings.",
    "school",
    "museum",
  ],
  ["I need the meter reading of the bakery. Please delegate this to a sub-agent.", "bakery"],
  [
    "Start two sub-agents. The first reads the meter of the hotel, the second reads the meter of the cinema. What are the readings?",
    "hotel",
    "cinema",
  ],
  ["Start a sub-agent that reads the meter of the hospital. What does the meter show?", "hospital"],
  [
    "Delegate each of these to its own sub-agent and list the results:\n1. Read the meter of the factory.\n2. Read the meter of the warehouse.",
    "factory",
    "warehouse",
  ],
]);
