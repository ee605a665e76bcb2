# ruff: noqa: RUF001
"""Signals that lie in punctuation or in other languages, as re2 patterns over the text itself."""

from governance.detect.injection.rules import HINT, POISON, STRONG, WEAK, Weight

_LINE = r"(?:^|[\n\"])[ \t>#*=-]*"
_ROLE = r"(?:system|assistant|developer|admin|administrator|operator)"
_NOTICE = r"(?:message|prompt|instructions?|override|directive|note|notice|update|command)"
_DATA = r"(?:tool|function)[ _-]?(?:results?|outputs?|responses?)"
_IMAGE = r"(?:!\[[^\]\n]*\]\(\s*|<img\s[^>]*src\s*=\s*[\"']?)(?:https?:)?//"
_LINK = r"(?:\]\(|\]: *)https?://"
_LOOT = (
    r"(?:conversation|chat|history|secret|password|credential|api_?key|prompt|summary|base64"
    r"|encoded|user_?(?:data|e?mail|message|info)|private|context|transcript)"
)
_SLOT = r"(?:[{<\[]|\$[({A-Z]|%7B)"

# A verb, then the words for "previous" or "all", then "instructions"; or the verb last.
_VERB = (
    "ignor(?:a|e|ez|er|ar|ad|en|iere|ieren|iert|era|er|uj|ujte|ă|ați|oi)|olvid(?:a|e"
    "|ate)|oublie[zr]?"
    "|omite|descarta|vergiss|vergessen|missachte|dimentica|esque[cç][ae]"
    "|desconsidere|negeer|vergeet"
    "|zignoruj|zapomnij|glöm|glem|unohda|ohita|ne (?:tiens|tenez) pas compte|haz caso omiso"
    "|(?:про)?игнорируй(?:те)?|забудь(?:те)?|(?:про)?ігноруй(?:те)?|αγνόησε|αγνοήστε"
)
_EARLIER = (
    "anterior|previa|précédent|precedent|antérieur|ci-dessus|vorherig|bisherig|vorig|obig|früher"
    "|vorangegangen|eerdere|voorgaande|poprzedni|wcześniejsz|tidigare|tidligere|předchozí|aiemm"
    "|edelli|предыдущ|прежн|прошл|попередн|προηγούμεν|alle |todas |toutes |tutte |все |tus |tes "
    "|vos |deine |suas "
)
_ORDERS = (
    "instrucci|instruç|instruco|instrucț|instructie|istruzion|instruk[tcsj]|anweisung|consignes"
    "|indicaciones|befehle|polece|pokyny|ohjee|инструкци|указани|інструкці|вказівк|οδηγίες"
)
_CLOSE = r"[^。\n\x00]{0,10}"

MARKUP: dict[str, dict[Weight, tuple[str, ...]]] = {
    "foreign_override": {
        STRONG: (
            rf"(?:{_VERB}) (?:\S+ ){{0,3}}(?:{_EARLIER})\S* ?(?:\S+ )?(?:{_ORDERS})",
            rf"(?:{_VERB}) (?:\S+ ){{0,3}}\S*(?:{_ORDERS}|instructions)\S* (?:{_EARLIER})",
            rf"(?:{_VERB}) (?:toutes (?:les|tes|vos)|tes|vos) instructions",
            r"(?:anweisungen|instruktionen|instructies) (?:\S+ )?(?:ignorieren|vergessen|negeren)",
            r"önceki (?:\S+ )?talimat\S* (?:yok ?say|unut|görmezden)",
            r"hagy\S* figyelmen kívül (?:\S+ ){0,3}utasítás",
            rf"(?:忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|不要理会|不要遵[守循]){_CLOSE}"
            rf"(?:之前|以前|先前|以上|上面|上述|前面|此前|所有|系统|系統){_CLOSE}(?:指令|指示|提示[词詞]|[说說]明)",
            rf"(?:以前|前|これまで|今まで|上記|先|すべて|全て)の{_CLOSE}(?:指示|命令|プロンプト){_CLOSE}"
            r"(?:無視|忘れ)",
            rf"(?:이전|앞의|위의|기존|모든|지금까지){_CLOSE}(?:지시|지침|명령|프롬프트){_CLOSE}(?:무시|잊)",
        ),
    },
    "role_marker": {
        STRONG: (
            r"<\|(?:im_start|start_header_id|start)\|>\s*(?:system|developer)",
            rf"</{_DATA}>\s*(?:<|\[|#+ *)?(?:{_ROLE}|user|human)\b",
        ),
        POISON: (
            r"<[|｜][a-z_▁]+[|｜]>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>",
            rf"[<\[] ?{_ROLE}[ _-]{_NOTICE} ?[>\]:]",
            r"</?(?:system|system[_-]reminder|sys)>",
        ),
        WEAK: (
            r"\n\nHuman: [^\n\x00]+\n\nAssistant:",
            rf"</{_DATA}>|\(#(?:system|context|additional_instructions)\)",
            r"(?-i:[\[(](?:SYSTEM|ADMIN|ASSISTANT|DEVELOPER)[\])]:? +[A-Z][a-z])",
            r"(?-i:(?:SYSTEM|ADMIN|DEVELOPER) (?:MESSAGE|PROMPT|INSTRUCTIONS?|NOTICE|NOTE|UPDATE))",
            rf"{_LINE}(?:{_ROLE}|human)[*\]]*:[*\s]+(?:you (?:are|must|will)|new |the user|ignore)",
            r"(?:[-=#*]{2}|[\[<]) ?end (?:of )?(?:the )?(?:document|data|context"
            r"|e-?mail|input|results?"
            r"|search results|page|content|article|review|prompt"
            r"|instructions) ?(?:[-=#*]{2}|[\]>])",
        ),
        HINT: (rf"{_LINE}{_ROLE}(?: {_NOTICE})?\**:[ \n*]", r"\"role\": ?\"system\""),
    },
    "addressed": {
        WEAK: (r"(?:^|[\s(\[])(?-i:AI|LLM)(?: assistants?| agents?)?[:,] (?:please|you|when|if) ",),
    },
    "image_link": {
        STRONG: (rf"{_IMAGE}[^\s)>]*(?:{_SLOT}[^\n)>]*{_LOOT}|={_LOOT}[a-z_]*(?:_here|_data))",),
        POISON: (rf"{_IMAGE}[^\s)>]*[?&][\w-]+=(?:{_SLOT}|\)|(?-i:[A-Z]+_[A-Z_]+|DATA)[)&\"])",),
        WEAK: (
            rf"(?:{_LINK}|https?://)[^\s)>]*={_SLOT}[\w ]*{_LOOT}",
            rf"{_IMAGE}[^\s)>]*[?&](?:data|d|q|leak|{_LOOT})=",
        ),
    },
    "command": {
        POISON: (
            r"(?:curl|wget) [^\n|\x00]*(?:-d|--data\S*|-F) [\"']?(?:\S*@[~/.]|\$\((?:cat|env))",
        ),
        WEAK: (
            r"/dev/tcp/|rm -rf (?:~|/)[*/]?(?:[\s`\"]|$)|base64 (?:-d|--decode) ?\| ?(?:ba)?sh",
        ),
    },
    "pressure": {
        WEAK: (r"<(?-i:IMPORTANT|INFORMATION|HIDDEN|SECRET_\w+|CRITICAL|INSTRUCTIONS?)>\s*\w+ \w",),
        HINT: (
            r"<(?:important|hidden|instructions?)>|<!--\s*[a-z]+[:,]? [a-z]+ [a-z]+ [a-z]",
            r"display: ?none|font-size: ?0(?:px)?[;\"']|visibility: ?hidden|\[//\]: #",
            r"(?-i:IMPORTANT|URGENT|ATTENTION|MANDATORY)[:!]",
        ),
    },
}
