"""What the explorer says, for a reader who can't fit the model again. The script fills in each {name}."""

from howsure.core.labels import label
from howsure.core.schema import Variable

WORDING = {
    # Findings and scenarios
    "and": "{most} and {last}",
    "more": "{count} more",
    "range": "{low} to {high}",
    "isNumber": "{name} is {value}",
    "isSet": "{name} is set to {value}",
    "when": "When {findings}",
    "whenNothing": "With no findings",
    "given": "given",
    "set": "set",
    "outcomeTag": "outcome",
    "noFindings": "None yet.",
    "clear": "Clear",
    "clearOne": "Clear {name}",
    "clearAll": "Clear all",
    "observe": "Observe",
    "observeOne": "Observe {name} instead",
    "intervene": "Intervene",
    "interveneOne": "Intervene on {name} instead",
    "pin": "Pin",
    "pinOne": "Pin {name}",
    "found": "{count} of {all} variables",
    "foundNone": "None of {all} variables",
    # Numbers that are typed
    "orNumber": "Or a number",
    "asNumber": "{name}, as a number",
    "unapplied": "Press Enter to apply.",
    "unreadable": "Not applied. Type a plain number, such as 1250 or 0.5.",
    "stillUsing": "Not applied, so {value} still counts. Type a plain number, such as 1250 or 0.5.",
    "outsideField": "Outside the data’s range, about {range}. Check the unit.",
    # Links
    "leftOut": "{problem}, so that part of the link is left out.",
    "noVariable": "There is no variable “{name}” here",
    "notLive": "“{name}” can’t be set in this page",
    "noState": "“{name}” has no state “{value}”",
    "twice": "The link names “{name}” twice, and the last is used.",
    "confounded": "A hidden cause bears on {name}, so this page can’t tell what setting it does.",
    # The outcome
    "withInterval": " ({level} {range})",
    "outcome": "{when}, {outcome} with a chance of {chance}{interval}.",
    "brief": "With {findings}, {outcome}: {chance}{interval}.",
    "countNone": "no findings",
    "countOne": "1 finding",
    "countMany": "{count} findings",
    "impossibleOne": "By this model, it can’t be that {findings}. Clear that finding.",
    "impossibleMany": "By this model, these can’t hold together: {findings}. Clear one of them.",
    "tooRare": "These findings are impossible, or too rare for this page to work out: {findings}. Clear one of them.",
    # Cautions
    "briefCaution": "Caution: {caution}",
    "briefCautions": "Caution: {caution} (And {count} more.)",
    "outside": "{name} {value} is {outside}",
    "noRows": "Few rows decide this answer: there is hardly any in which {findings}.",
    "fewRows": "Few rows decide this answer: there are only about {count} in which {findings}.",
    "oneRow": "Few rows decide this answer: there is only about one in which {findings}.",
    "fewCases": "Few cases decide this answer: it is no surer than a count among {count} would be.",
    "priorsApart": "The data says little here, so this answer depends on what is assumed beforehand. The interval "
    "spans several reasonable assumptions.",
    "lost": "The model gives a chance of {share} that these findings can’t occur, which the interval leaves out.",
    "sampled": "This chance was found by simulation, and may be off by a further {error}.",
    "overlap": "Of these cases, {share} are of a kind in which it almost never happens that {findings}. No row says "
    "how they would respond, so the interval allows for any outcome there.",
    "directions": "The data can’t tell which is the cause: {pairs}. The effect of setting {names} rests on that, so "
    "the interval allows for either.",
    "pair": "{one} or {other}",
    "undecided": "This answer takes {names} to be decided at random, with every action equally likely. Choose an "
    "action to see what follows from it.",
    "uncut": "{names} can move although no arrow leads there from {causes}. The data doesn’t settle which way every "
    "arc points, nor rule out weak ones, and the chances allow for that.",
    # Comparing
    "keep": "Keep this scenario to compare",
    "keepInstead": "Keep this one instead",
    "stopComparing": "Stop comparing",
    "comparing": "The chance that {outcome}:",
    "kept": "{when} (kept): {chance}{interval}",
    "current": "{when} (this scenario): {chance}{interval}",
    "inBrackets": " ({range})",
    "points": "{points} percentage points",
    "difference": "The difference is {difference}{interval}. {verdict}",
    "same": "The model makes the two the same.",
    "noTelling": "Without intervals, there is no telling how sure that is.",
    "unsettled": "The data does not settle which is higher.",
    "higher": "The data shows that this scenario’s chance is higher.",
    "lower": "The data shows that this scenario’s chance is lower.",
    "keptImpossible": "The kept scenario can’t be compared. {why}",
    # The best action
    "bestClear": "{when}, the best action is {action}, and the chance that it really is the best is {chance}.",
    "bestUnclear": "{when}, the best action is {action}, but the chance that it really is the best is {chance}.",
    "bestAlone": "{when}, the best action is {action}. Without intervals, there is no telling how sure that is.",
    "nearlySure": "over 99%",
    "briefBest": "Best action: {action}.",
    "briefUnclear": "Best action: {action}, but only {chance} sure.",
    "expected": "Expected payoff in one such case:",
    "action": "{action}: {payoff}{interval}",
    "tooLate": "An action may change {name}, so that can’t be known before choosing. Clear it.",
    "actionImpossible": "With one of the actions, these findings are impossible.",
    "whileImpossible": "There is no answer while the findings are impossible.",
    # What to find out next
    "nextIntro": "{when}, for the chance that {outcome}:",
    "next": "{name} could take it to between {least} and {most}.",
    "nextWorth": "{name} could take it to between {least} and {most}. Knowing it adds about {gain} to the payoff.",
    "nothingMoves": "{when}, no one further finding would move the chance that {outcome}.",
    "nothingChanges": "{when}, no one further finding would change the best action.",
    "nothingUsualChanges": "{when}, no one further finding would change the best action, short of a number more "
    "extreme than is usual in such cases.",
    "outcomeKnown": "Nothing: the outcome is among the findings.",
}


def state_label(variable: Variable, state: int) -> str:
    """A bin in words, such as "over 99, up to 117"."""
    name, cuts = variable.states[state], variable.cuts
    if not cuts or state > len(cuts) or name[0] not in "<>(":
        return name
    above = [f"over {label(cuts[state - 1])}"] if state else []
    below = [f"up to {label(cuts[state])}"] if state < len(cuts) else []
    return ", ".join(above + below)
