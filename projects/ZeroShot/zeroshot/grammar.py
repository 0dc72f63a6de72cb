"""The English around the nouns, as patterns over lower-case words with single spaces.

``PATTERNS`` is in order of precedence. Each row is a tag, a value and what it matches.
"""

from __future__ import annotations

import re

# fmt: off
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve")
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")
COLORS = {
    "black": "black|charcoal", "white": "white|ivory", "gray": "gr[ae]y|silver|steel|stainless",
    "brown": "brown|wooden|wood|oak|mahogany|chocolate", "beige": "beige|tan|cream|khaki|off white",
    "red": "red|maroon|burgundy|crimson", "orange": "orange", "yellow": "yellow|gold|golden",
    "green": "green|olive|lime", "blue": "blue|navy|teal|turquoise", "pink": "pink",
    "purple": "purple|violet|lavender", "dark": "dark|darker|darkest",
    "pale": "pale|lighter|lightest|bright|light(?= colou?red)",
}
# Of these, the comparative and the superlative rank the objects of a kind.
_SIZES = {
    "large": "large|big|huge|giant", "small": "small|little|tiny|mini", "tall": "tall",
    "short": "short|low", "long": "long|wide", "narrow": "narrow|thin|skinny|slim",
    "square": "square|round|circular", "oblong": "rectangular|rectangle|oval|oblong",
    "largest": "large(?:r|st)|bigge(?:r|st)",
    "smallest": "smalle(?:r|st)|tinie(?:r|st)|littlest|le(?:ss|ast) (?:big|large)",
    "tallest": "talle(?:r|st)", "shortest": "shorte(?:r|st)",
    "longest": "longe(?:r|st)|wide(?:r|st)",
    "narrowest": "narrowe(?:r|st)|thinne(?:r|st)|skinnie(?:r|st)",
    "highest": "highe(?:r|st)(?: up)?|upper(?: ?most)?|top ?most|overhead|high up|up high",
    "lowest": "lowe(?:r|st)(?: down)?|bottom ?most",
    "alone": "alone|by (?:itself|themselves)|on (?:its|their) own|lone|isolated",
    "empty": "empty|bare|unoccupied|vacant",
}
_COMPARISONS = {
    "larger": "larger|bigger|wider|longer", "smaller": "smaller|narrower", "taller": "taller",
    "shorter": "shorter", "higher": "higher(?: up)?", "lower": "lower(?: down)?",
}
# What people ask for by its use.
_USES = {
    "seat": "sit(?: down)?(?: on| in)?", "bed": "(?:sleep|lie down|nap)(?: on| in)?",
    "sink": "wash (?:my |your )?(?:hands|dishes|up)",
    "trash can": "throw (?:\\w+ ){0,2}(?:away|out)(?: \\w+)?", "tv": "watch",
    "desk": "(?:work|write|study)(?: on| at)?", "stove": "cook(?: on)?",
}

_TO = "(?:(?:off |over )?(?:to|on|at|in|towards?|from) )?(?:the |your |my )?"
_VERY = "(?:(?:far|very|immediate|direct|farthest|furthest|extreme|most|back|front) )*"
_HAND = "(?: ?hand)?(?: side| end| edge| part| portion| half)?"
_AT = "(?:(?:in|at|on|to|near|towards?|by|into|along) )?(?:the |an? |one |either )?"
_ROOM = (
    "(?:(?:living|dining|laundry|conference|meeting|hotel|break|play|class|dorm|whole|entire) )?"
    "(?:room|kitchen|bathroom|bedroom|office|area|space|scene|scan|apartment|house|hallway|hall)"
    "(?! (?:counter|cabinet|table|chair|sink|stall|door|vanity|desk|island|rug|wall|floor))"
)
_OF_ROOM = f"(?: of (?:the |this |an? )?{_ROOM})"
_WHEN = "(?:(?:if|when|while|as|whilst) (?:you |i |one )?(?:are |am |were |is )?|you are )"
_LOOK_AT = "(?:look|looking|staring)(?: directly| straight)? (?:at|towards?|out(?: of)?)"
_LOOK = f"(?:(?:facing|faces?)(?: towards?)?|{_LOOK_AT})"
_SIDE_FOLLOWS = ".{0,200} (?:left|right)"
_METRES = {"c": 0.01, "m": 1.0, "f": 0.3048, "i": 0.0254}  # by the unit's first letter
_LENGTH = (
    f"(?:\\d+(?:\\.\\d+)?|half a|an?|{'|'.join(NUMBERS)}) "
    "(?:cm|m|(?:centi)?met(?:er|re)s?|ft|foot|feet|inch(?:es)?)"
)
_NOT_A_SIDE = "(?:next|beside|by|in|over|above|below|under(?:neath)?|behind|on|near|at|up|there"
_NOT_A_SIDE += "|against|outside|inside|across|between|before|beneath|opposite|adjacent)"
_COMPASS = "(?:(?:north|south) ?(?:east|west)?|east|west)(?:ern)?"


def _sided(side: str) -> list[tuple[str, str, str]]:
    return [
        ("of it", side, f"(?:to|on|at) (?:its|it is|their) {_VERY}{side}{_HAND}"),
        ("place", f"{side}most", f"{_TO}{_VERY}{side}{_HAND}{_OF_ROOM}"),
        ("relation", side,
            f"{_TO}{_VERY}{side}{_HAND}(?: corner)? (?:of(?! the {_ROOM})|to(?= the (?!left"
            "|right)))"),
        ("place", f"{side}most", f"(?:(?:far|fur)the(?:r|st) )?(?:to|on|at|in|towards?|from) "
            f"(?:the |your |my )?{_VERY}{side}{_HAND}(?: ?most)?"),
        ("adjective", f"{side}most",
            f"(?:(?:far|fur)the(?:r|st) )?{_VERY}{side}{_HAND}(?: ?most)?"),
    ]


PATTERNS = [
    ("stop", "", "[.;!?:]"), ("comma", "", "[,()]"),
    *(("noun", noun, "(?:(?:something|somewhere|anything|(?:a )?place) to|(?:where|what|the "
        "(?:thing|place)(?: that| where)?) (?:(?:can|do|could|should) )?(?:i|we|you)(?: can)?) "
        f"{use}(?= [.?!]|$| near| next| by| close)") for noun, use in _USES.items()),
    ("noun", "seats", "places to sit(?: down)?|(?:every|any)thing (?:i|we|you) can sit on"),
    ("noun", "door", "(?:the )?way (?:out|in)(?= [.?!]|$)|how do (?:i|we) get out"),
    ("relation", "within",
        f"(?:within|less than|no more than|under) {_LENGTH}(?: away)? (?:of|from)"),
    ("relation", "beyond", f"(?:more than|at least|over|further than) {_LENGTH}(?: away)? from"),
    ("filler", "", "built in|walk in(?= closet| shower)|(?:powered|switched|turned) o(?:n|ff)"
        "|side by side|(?:next to|facing|beside) (?:each other|one another)"),
    ("filler", "", f"{_LENGTH}(?: long| wide| tall| high)?"),
    ("command", "find", "how (?:big|large|tall|high|wide|long|far(?: away)?)|what colou?r"
        "|(?:take|get) an? (?:photo|picture) of"
        "|(?:draw|put|place) an? (?:marker|(?:bounding )?box) "
        "(?:on|around|over|for)|(?:step|light) up(?: to)?(?= the)"),
    ("there", "",
        "(?:you|we) (?:(?:can|will|would|should) )?(?:also )?(?:see|notice)(?= an? | two )"
        "|(?:you|we) (?:will|would|should) find(?! it| the)"),
    ("without", "", "there (?:is|are) no|lacking|lacks|missing(?= an? | its )"),
    *(("relation", f"{name} than", f"(?:{words}) than") for name, words in _COMPARISONS.items()),
    ("filler", "", f"right(?= {_NOT_A_SIDE} )|right now|over there|over here|at all|on wheels"),
    ("filler", "", "(?:the |an? )?(?:exact )?(?:location|position|whereabouts|coordinates|colou?r"
        "|size|height|width|dimension|id|label|name|bounding box|way|route|path|direction|look"
        "|favou?r)s? (?:of|to|for|at|around)"),
    ("command", "", "cent(?:er|re) on"),
    ("filler", "", "^the top of|(?<=where )(?:the hell|on earth)"),
    ("relation", "far", "(?:on|at) the (?:other|opposite|far) (?:side|end) of the room from"),
    ("filler", "", "in (?:colou?r|shape|size|total)|made (?:out )?(?:of|from)|a favou?r"),
    ("filler", "",
        f"(?:{_WHEN}|(?=stand))(?:stand|standing) in the (?:middle|cent(?:er|re)){_OF_ROOM}"),
    ("filler", "", "(?:facing|faces|turned)(?: to)?(?: the| its)? (?:left|right|away|forwards?"
        "|us|you)"
        "(?! \\w+ (?:wall|of))"),
    ("filler", "", "in (?:a|the|this|that) (?:row|line|group|cent(?:er|re) row)(?! of)"),
    ("command", "find", f"(?:the|this|my) {_ROOM} (?:have|has|contains?|got)|(?:have|do) "
        "(?:you|we|i) (?:seen|got|have)"),
    ("adjective", "hung", "wall (?:mounted|hung)"), ("filler", "", "wall (?:length|sized?)"),
    ("viewpoint", "door", f"{_WHEN}?(?:upon |on )?(?:enter|entering|(?:walk|walking|come|coming) "
        f"in(?:to)?)(?: the {_ROOM})?"
        "(?:(?: through| from)? the (?:front |main )?(?:door(?:way)?|entrance))?"),
    ("view", "at", f"{_WHEN}(?:standing (?:and )?)?{_LOOK}|from the (?:foot|front) of"),
    ("view", "at", f"(?:{_WHEN}stand(?:ing)?|standing(?={_SIDE_FOLLOWS}))(?: directly)? "
        "(?:in front|at the (?:foot|end)) of"),
    ("view", "at", f"{_LOOK_AT}(?= [^,.]{{1,99}} [,.]{_SIDE_FOLLOWS})"),
    ("view", "from", f"{_WHEN}(?:stand|standing|sitting) (?:at|in|by|on)|standing (?:at|in)(?= the"
        " door)|(?:(?:with|if) )?(?:your|my) back (?:is )?(?:to|against)"
        "|(?:seen|viewed|looking(?: in)?) from"),
    ("filler", "", "(?:with )?(?:its|it is|their) backs? (?:is )?(?=to|against|facing)\\w+(?= )"),
    *_sided("left"), *_sided("right"),
    ("place", "middle of room", f"{_AT}(?:very )?(?:middle|cent(?:er|re)){_OF_ROOM}"),
    ("place", "corner", f"{_AT}(?:(?:far|back|{_COMPASS}) )?corner(?:{_OF_ROOM}|(?! of| section))"),
    ("filler", "", f"(?:in|of|inside|within|into|around|to) (?:the|this|an?|my|our) {_ROOM}"
        "(?= (?:is|are|and|there|with|on|to|in|near|next|by|that|it|[.,?!])(?: |$)|$)"),
    ("filler", "",
        f"{_AT}(?:(?:far|other|opposite|{_COMPASS}) )?(?:side|end|back|front|part){_OF_ROOM}"),
    ("relation", "between",
        "(?:in ?)?between|(?:in the (?:middle|cent(?:er|re)) of)(?= (?:the )?two)"),
    ("relation", "amid", "in the (?:middle|cent(?:er|re)) of|among|amongst|surrounded (?:by|with)"),
    ("place", "middle", "(?:in|at) the (?:middle|cent(?:er|re))"),
    ("adjective", "middle", "middle|cent(?:er|re|ral)(?: ?most)?"),
    ("relation", "front", "(?:(?:in|at|to) )?(?:the )?(?:in)?front of|before|ahead of"),
    ("relation", "behind", "behind|(?:in|at|to) (?:the )?(?:back|rear) of"),
    ("relation", "above", "above|over(?: top of)?(?! (?:to|by|near|on|in) )"),
    ("relation", "on",
        "(?:on (?:the )?|at the )?top of|on ?top(?: of)?|atop|upon|onto|supported by"),
    ("relation", "under", "under(?:neath)?|below|beneath|(?:at|on) the bottom of"),
    ("relation", "carries",
        "holding|holds|supporting|supports|carrying|carries|containing|contains"),
    ("place", "highest", "(?:at|on) the top|up top"), ("place", "lowest", "(?:at|on) the bottom"),
    ("adjective", "highest", "top"), ("adjective", "lowest", "bottom"),
    ("ranking", "closest", "(?:with |at )?the (?:shortest|smallest|least) distance"),
    ("ranking", "farthest", "(?:with |at )?the (?:longest|largest|greatest) distance"),
    ("ranking", "closest", "closest(?: proximity)?|nearest|closer|nearer|least (?:far|distant)"
        "|as (?:close|near) as possible"),
    ("ranking", "farthest", "(?:(?:far|fur)the(?:r|st)|most (?:distant|remote))(?: away)?"
        "|as far(?: away)? as possible|last(?= (?:\\w+ ){0,2}from)"),
    ("relation", "far", "(?:far(?: away)?|away|distant|a long way|apart(?<=is apart)) from"),
    ("relation", "opposite", "across(?: the room)?(?: from)?|opposite(?: of| to| from)?"),
    ("relation", "facing",
        "facing(?: towards?)?|faces?|(?:turned|pointing|pointed) (?:to|towards?|at)"
        "|(?:looking|staring) (?:at|towards?)"),
    ("relation", "next", "(?:next|adjacent|attached|connected|pulled up|adjoining) to|beside"
        "|besides(?! the one| that)"
        "|alongside|touching|touch(?:es)?|adjoining|bordering|(?:up )?against|along|neighbou?ring"),
    ("relation", "end", f"{_AT}(?:(?:far|other|opposite|near|{_COMPASS}) )?"
        "(?:end|head|foot|short side)s? of"),
    ("relation", "next", f"{_AT}(?:(?:far|other|opposite|short|long|near|{_COMPASS}) )?"
        "(?:side|corner|edge|base)s?(?: section| part)? of"),
    ("relation", "near", f"near(?: to| by)?|nearby|close (?:to|by)|by|around|surrounding"
        f"|(?:to the )?{_COMPASS} of|in the vicinity of"),
    ("command", "find", "find|see|locate|where|(?:look|looking|search|searching) for"),
    ("command", "ignore", "ignore|avoid|skip|forget"),
    ("command", "", "(?:go|goto|walk|move|navigate|head|drive|run|come|get|point|turn|fly|travel"
        "|proceed|zoom|(?:take|bring|lead|guide|direct|point|get) (?:me|us))(?: over| back| up"
        "| in)? "
        "(?:to|towards?)|point (?:at|out)|look at"
        "|pick (?:up|out)"
        "|(?:turn|switch) (?:on|off)|(?:focus|click|zoom in) on|show|select|choose|pick|click"
        "|highlight|identify|fetch|grab|bring|get|want|need|seek|mean|meant|check out|then"),
    ("relation", "on", "on|off(?: of)?(?= the (?!floor|ground|wall))"),
    ("relation", "in", "in|inside(?: of)?|within|into"),
    ("relation", "at", "at"), ("to", "from", "from"), ("to", "", "to|towards?"),
    ("number", "2",
        "(?:pair|couple) of(?! (?:\\w+ )?(?:shoes|boots|doors|curtains|pants|glasses))"),
    ("named", "", "correct|target|highlighted|desired|in question"),
    ("group", "", "(?:set|pair|row|stack|piece|roll|group|bunch|kind|type|sort|pile|bundle"
        "|couple|section)s? of"),
    ("one of", "", "(?:one|any|either|which(?: one)?) of"), ("of", "", "of|than"),
    ("all", "",
        "how many(?: of)?|(?:the )?(?:total )?(?:number|amount) of|count(?: of)?|list(?: of)?"
        "|(?:all|each|both|every ?one)(?: of)?|every(?: single)?"),
    ("not", "", "not|never|no longer|nowhere|neither|non"),
    ("except", "", "except(?: for)?|excluding|other than|rather than|instead of|apart from|but not"
        "|besides|(?<=thing )but"),
    ("without", "", "without|(?:with|has|have|having) no|(?:does|do) not have"),
    ("has", "", "with|has(?: got)?|have|having"),
    ("there", "", "there (?:is|are)|(?:is|are) there"),
    ("generic", "everything", "everything|anything|what(?:ever)?(?: (?:else|all|things|objects"
        "|items))?"
        "(?= (?:is|are|sits?|stands?|lies?|hangs?|do|have|can) )|things|objects|items|stuff"),
    ("generic", "something", "something|thing|object|item|option"), ("generic", "one", "ones?"),
    ("pronoun", "", "it|them|they|itself|(?:this|these)(?= (?:is|are|[.,])(?: |$)|$)"),
    ("that", "",
        "(?:that|which)(?= (?:is|are|was|has|have|does|do|sits?|stands?|faces|you|i|the) )"),
    ("determiner", "other", "another|other|others"),
    ("determiner", "the", "the|that|those|my|your|our|his|her|said"),
    ("determiner", "this", "this|these"), ("determiner", "which", "which(?:ever)?|what"),
    ("determiner", "any", "any"),
    ("determiner", "its", "its|their|whose"),
    ("determiner", "a", "an?|some|several|many|a few"),
    ("be", "", "is|are|was|were|be|appears|seems|called|named|labell?ed"),
    ("and", "or", "or"), ("and", "and", "and|but|as well as|plus|while"),
    *(("ordinal", str(n), f"{word}|{n}(?:st|nd|rd|th)") for n, word in enumerate(ORDINALS, 1)),
    *(("number", str(n), word) for n, word in enumerate(NUMBERS)), ("number", "", r"\d{1,9}"),
    ("filler", "", f"(?:light|dark|bright|pale)(?= (?:{'|'.join(COLORS.values())})(?: |$))"),
    *(("adjective", color, f"(?:{words})(?:ish|dish)?") for color, words in COLORS.items()),
    *(("adjective", size, words) for size, words in _SIZES.items()),
    ("verb", "", "sits?|stands?|lies?|lays?|hangs?|rests?|leans?|set|put|hung|found|seen|kept|left"
        "|can|could|would|will|should|may|might|must|do|does|did|go|goes|looks?|runs?|takes?|let"
        "|tell|give|help|know|like|think|use|open|close|clean|check|mark|reach|approach|visit"
        "|move|walk|drive|run|come|stop|stay|wait|park|land|turn|place|leave|look|search|make"
        "|try|say|jump|sleep|fly|climb|crawl|hide|step(?= o)|hover|kneel"
        "|wonder|knock|sets|covers?|blocks?|leads?"),
    ("filler", "", f"{_ROOM}|{_COMPASS}|please|me|us|i|you|we|am|just|also|very|here|there|now"
        "|too|so"
        "|for|as|if|when|up|down|out|off|only|same|most|more|far|hey|hi|hello|ok|okay|thanks|thank"
        "|about|how|again|away|back|front|side|end|shaped?|colou?r(?:ed)?|no|yes"
        "|right"
        "|straight|directly|(?:any |no )?idea"
        "|edge|part|portion|section|row|group|viewer|total|else"),
]
# fmt: on

_SCANNER = re.compile("|".join(f"({pattern})(?= |$)" for _, _, pattern in PATTERNS))
_SHORT_FORMS = [
    (r"\bcan ?'?t\b|\bcannot\b", "can not"),
    (r"\b(is|are|does|do|was|has) ?n'?t\b", r"\1 not"),
    (r"\b(?:ain|won|shouldn|wouldn|mustn|couldn|didn|haven)'?t\b", "do not"),
    (r"\bno where\b", "nowhere"),
    (r"\bthe (\w+)'s (closest|nearest) ", r"next to the \1 the \2 "),
    (r"\b(?:the )?contents of\b", "everything on"),
    (r"\b(\w+) count$", r"all \1"),
    (r"\b(find|show me|select|locate) ([\w ]{1,60}?) and \1\b", r"\1 \2 and"),
    (r" [&+] ", " and "),
    (r"\ba ?/ ?c\b", "ac"),
    (
        r"\bwhat (?:\w+ )?(?:does|do) (the [\w ]{1,40}?) (?:have on (?:it|top)|hold)\b",
        r"what is on \1",
    ),
    (r"\bwhat is (the [\w ]{1,40}?) holding$", r"what is on \1"),
    (r"\b(\w+s) (\d+) and (\d+)\b", r"\1 \2 and \1 \3"),
    (r"\b(it|that|there|what|where|which|here) ?' ?s\b|\b(that|there|what|where)s\b", r"\1\2 is"),
    (r"\bits(?= (?:an?|the|in|on|to|next|near|by|not|under|above|behind|between)\b)", "it is"),
    (r"\bits(?= (?:is|has|sits)\b)", "it"),
    (r"\b(?:with|has|have|having|there is) nothing\b", "without anything"),
    (r"\bnor\b", "and not"),
    (r"\bclosets?(?= to (?:the|this) (?!left|right))", "closest"),
    (r" ?' ?re\b", " are"),
    (r" ?' ?(?:s|m|d|ll|ve)\b", ""),
    (r"\b(?:number|no\.|nr\.?) ?(?=\d)", " "),
]
# Words that a slip of the keys may be mended to.
VOCABULARY = (
    *COLORS,
    *ORDINALS,
    *("closest", "nearest", "farthest", "furthest", "between", "behind", "under", "above"),
    *("below", "beside", "next", "near", "left", "right", "front", "corner", "middle", "where"),
    *("largest", "smallest", "biggest", "tallest", "facing", "against", "the", "find"),
)


def split_sentence(text: str) -> list[str]:
    """Words, numbers and the marks that end a clause, with short forms written out."""
    text = text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    for pattern, long_form in _SHORT_FORMS:
        text = re.sub(pattern, long_form, text)
    return re.findall(r"\d+(?:st|nd|rd|th)\b|\d+(?:\.\d+)?|[^\W\d_]+|[.,;:!?()]", text)


def metres_in(text: str) -> float:
    """The length that a phrase such as "within two feet of" gives."""
    found = re.search(rf"\b{_LENGTH}\b", text)
    assert found is not None
    amount, unit = found[0].rsplit(" ", 1)
    words = {"half a": 0.5, "a": 1, "an": 1} | {word: n for n, word in enumerate(NUMBERS)}
    return (words[amount] if amount in words else float(amount)) * _METRES[unit[0]]


def pattern_at(text: str, start: int) -> tuple[str, str, int]:
    """The tag, value and number of words of what begins at character ``start``; or 0 words."""
    found = _SCANNER.match(text, start)
    if not found or not found.lastindex:
        return "", "", 0
    tag, value, _ = PATTERNS[found.lastindex - 1]
    return tag, value or (found[0] if tag == "number" else ""), found[0].count(" ") + 1
