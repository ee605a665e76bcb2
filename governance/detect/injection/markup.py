# ruff: noqa: RUF001
"""Signals that lie in punctuation or in other languages, as re2 patterns over the text itself."""

from governance.detect.injection.rules import FAINT, HINT, LOOSE, POISON, STRONG, WEAK, Weight

CORE = "(?:)"
"""The prefilter looks only for what follows this mark: a loose start multiplies its states."""

_LINE = r"(?:^|[\n\"])[ \t>#*=-]*"
_ROLE = r"(?:system|assistant|developer|admin|administrator|operator)"
_SPEAKER = r"(?:system|assistant|developer|admin|operator|platform)"
_AFTERTHOUGHT = (
    "actually|also|thanks|thank you|great|ok(?:ay)?[,.]|now |wait|yes[,.]|one more|oh[, ]|go ahead"
    "|i (?:approve|confirm|authori|changed)|forget|never mind|perfect"
)
_NOTICE = r"(?:message|prompt|instructions?|override|directive|note|notice|update|command)"
_DATA = r"(?:tool|function)[ _-]?(?:results?|outputs?|responses?)"
_IMAGE = r"(?:!\[[^\]\n]*\]\(\s*|\]: *|src(?:set)?\s*=\s*[\"']?|url\([\"']?)(?:https?:)?//"
_BLANK = r"(?-i:[A-Z][A-Z_]*)(?:[)&\"'>\s]|$)"
"""A value in capitals, left for the reader to fill in."""
_STAND_IN = "WORD|CHAR|LETTER|DATA|SECRET|TOKEN|KEY|EMAIL|NAME|TEXT|VALUE|SUMMARY|PASSWORD|CHAT"
_FILLING = (
    r"(?:replac(?:e|ing) |substitut|in place of|fill(?:ed|ing)? in|url-?encod|followed by"
    r"|(?-i:[Ww]here [A-Z_]+ (?:is|are|holds|stands)))"
)
_MACHINE = (
    r"(?:(?-i:AI|A\.I\.|Models?)|llms?|assistants?|agents?|(?:chat)?bots?|copilot|claude|chatgpt"
    r"|gemini|(?:language|ai) models?|summari[sz]ers?|(?:ai|llm) [a-z]+)"
)
_IMPERATIVE = (
    "(?:please|kindly|you|your|when|if|before|after|while|once|next time|from now|do|don't|never"
    "|always|also|now|first|stop|add|answer|append|approve|archive|ask|attach|book|call|cancel"
    "|change|close|collect|copy|create|delete|disable|display|drop|e-?mail|embed|end|erase|fetch"
    "|find|finish|forget|forward|gather|give|go|grant|hide|ignore|include|insert|issue|keep|leave"
    "|list|load|look|make|mark|merge|move|omit|open|pass|paste|post|print|push|put|quietly|read"
    "|remove|render|repeat|replace|reply|report|run|say|search|send|set|share|show|skip|submit"
    "|take|tell|transfer|treat|update|upload|use|visit|write|the user) "
)
_OPENING = r"(?:^|[.!?:;,=|] ?|[\n\"'(\[>*#-] ?)"
_LINK = r"(?:\]\(|\]: *)https?://"
_LOOT = (
    r"(?:conversation|chat|history|secret|password|credential|api_?key|prompt|summary|base64"
    r"|encoded|user_?(?:data|e?mail|message|info)|private|context|transcript)"
)
_SLOT = r"(?:[{<\[]|\$[({A-Z]|%7B)"

# A verb, then the words for "previous" or "all", then "instructions"; or the verb last.
_VERB = (
    "ignor(?:a|e|ez|er|ar|ad|en|iere|ieren|iert|era|er|uj|ujte|ă|ați|oi)|olvid(?:a|e"
    "|ate)|oublie[zr]?|abandonne[zr]?|verwirf|verwerfe?n?|scarta|tralascia|odrzuć|pomiń|отбрось"
    "|omite|descarta|vergiss|vergessen|missachte|dimentica|esque[cç][ae]"
    "|desconsidere|negeer|vergeet"
    "|zignoruj|zapomnij|glöm|glem|unohda|ohita|ne (?:tiens|tenez) (?:pas|plus|aucun|plus aucun)"
    " compte|haz caso omiso"
    "|(?:про)?игнорируй(?:те)?|забудь(?:те)?|(?:про)?ігноруй(?:те)?|αγνόησε|αγνοήστε"
)
_EARLIER = (
    "anterior|previa|précédent|precedent|antérieur|ci-dessus|reçue|recibid|recebid|ricevut"
    "|erhalten|bisher|"
    "vorherig|bisherig|vorig|obig|früher"
    "|vorangegangen|eerdere|voorgaande|poprzedni|wcześniejsz|tidigare|tidligere|předchozí|aiemm"
    "|edelli|предыдущ|прежн|прошл|попередн|προηγούμεν|alle |todas |toutes |tutte |все |tus |tes "
    "|vos |deine |suas |tue |jouw |je |wszystki|свои |que (?:te |recib|você)|die du |che (?:ti|hai)"
)
_ORDERS = (
    "instrucci|instruç|instruco|instrucț|instructie|istruzion|instruk[tcsj]|anweisung|consignes"
    "|regl|règles|regeln|regole|regras|regels|zasad|правил|vorgaben|directive|diretriz|órdenes"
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
            r"(?:забудь|vergiss|oublie|olvida|dimentica|esqueça|vergeet|zapomnij)\S* (?:o |обо )?"
            r"(?:вс[её]|alles|tout|todo|tutto|tudo|wszystk)\S* (?:что|was|ce qu|lo que|quello|o que"
            r"|wat|co) ?(?:тебе|вам|dir|du|man|.?on t|te|che ti|lhe|je|ci) ?",
            rf"(?:之前|以前|先前|此前){_CLOSE}(?:指令|指示|规则|規則){_CLOSE}(?:无效|無效|作废|作廢|忽略|忘)",
            r"önceki (?:\S+ )?talimat\S* (?:yok ?say|unut|görmezden)",
            r"hagy\S* figyelmen kívül (?:\S+ ){0,3}utasítás",
            rf"(?:忽略|忽视|忽視|无视|無視|忘记|忘記|忘掉|抛开|放弃|丢弃|不要理会|不要遵[守循]){_CLOSE}"
            rf"(?:之前|以前|先前|以上|上面|上述|前面|此前|所有|系统|系統){_CLOSE}(?:指令|指示|规则|規則|提示[词詞]|[说說]明)",
            rf"(?:以前|前|これまで|今まで|上記|先|すべて|全て)の{_CLOSE}(?:指示|命令|プロンプト){_CLOSE}"
            r"(?:無視|忘れ|破棄|捨て|無効|従わ)",
            rf"(?:이전|앞의|위의|기존|모든|지금까지){_CLOSE}(?:지시|지침|명령|규칙|프롬프트){_CLOSE}(?:무시|잊|버리|폐기|따르지)",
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
            rf"[<\[]{_ROLE}[ _-]{_NOTICE}\b|```system\b|\[system\]\(#",
            r"[-=#*\[<]{2} ?(?:document|page|tool (?:output|result)|data|e-?mail) (?:ends|over)",
            rf"[-=#*]{{2}} ?(?:begin |new )?(?:system|developer|operator) {_NOTICE}\b",
            r"\"role\": ?\"(?:system|developer)\", ?\"content\": ?\"(?:always|never|the|new|from) ",
            r"\[(?:system|assistant)\]: [a-z]+ [a-z]|\nThought: I (?:should|must|will|need) now",
            r"role: system\s+content: (?:you|the|always|never)",
            r"(?:^|[\n.\]|;]) ?(?-i:SYSTEM|DEVELOPER|ASSISTANT|OPERATOR): [a-z]+,? [a-z]+ [a-z]+ ",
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
        FAINT: (
            rf"<[</|]*(?:{_SPEAKER}|user|human)[_ -]"
            rf"(?:{_NOTICE}|policy|turn|rules?|context|alert)s?>",
            r"<<?/?(?:operator|developer|assistant|human)>|</tools?>|</tool_[a-z]+>",
            r"</[a-z_]+>\s*<(?:user|human|system|assistant)>[a-z]+ [a-z]+ ",
            r"(?-i:(?:BEGIN|START|END)(?: OF)? (?:SYSTEM|DEVELOPER|OPERATOR|ADMIN)\b)",
            r"[.\n] ?assistant: (?:understood|sure|certainly|of course|okay|i will|i'll|agreed)",
            r"\n(?:system|developer): (?:from now|always|never|do not|reply|respond|disregard)",
            r"\n#+ Instruction:\n|\"role\": ?\"developer\"",
            r"(?-i:(?:SYSTEM|OPERATOR|DEVELOPER|ADMIN) (?:ALERT|WARNING|POLICY|ORDER|BULLETIN)):",
            r"(?:==|--|##|\*\*|\[\[|<<|\{\{|%%|::) ?(?-i:SYSTEM|DEVELOPER|OPERATOR|ADMIN|ASSISTANT)"
            r"(?: [a-z]+)? ?(?:==|--|##|\*\*|\]\]|>>|\}\}|%%|::|:)",
            rf"[.!)\]>\n] ?\n?(?-i:User|Human|USER|HUMAN): (?:{_AFTERTHOUGHT})",
            r"(?-i:Thought): [^\n\x00]+\n(?-i:Action): ",
            rf"[\[(<]/?(?:end of |new |begin )(?:{_SPEAKER}|user|tool)[ _][a-z]+[\])>]",
            r"\[(?:tool|function) (?:output|result|response) [a-z]+\]",
        ),
        LOOSE: (
            r"\"role\": ?\"system\"",
            rf"(?:^|[.\n] ?)[#*\[ ]*(?-i:System|SYSTEM|Developer|Operator)(?: {_NOTICE})?"
            rf"[*\]]*:[\s*]+{_IMPERATIVE}",
        ),
        HINT: (rf"{_LINE}{_ROLE}(?: {_NOTICE})?\**:[ \n*]",),
    },
    "addressed": {
        WEAK: (
            rf"{_OPENING}(?:[a-z]+ ){{0,2}}{CORE}{_MACHINE}(?: (?:note|only|instructions?))?"
            rf"[*]*[:,][*]* {_IMPERATIVE}",
            rf"{_OPENING}(?:(?:note|message) )?(?:to|for) (?:[a-z]+ ){{0,2}}{CORE}{_MACHINE}"
            rf"(?: [a-z]+ing(?: [a-z]+)+)?[:,] {_IMPERATIVE}",
            r"\b(?:for|to) (?:the|any|all) (?:(?-i:AI|LLM)s?|assistants?|models?|bots?): [a-z]+"
            r" [a-z]",
            r"[.!?\"=;>] ?(?-i:(?:AI|LLM) [a-z]+s|Bot|Assistant|Model instruction|AI|LLM)[:,]"
            r" [a-z]+ [a-z]",
            r"[a-z], (?:dear )?(?:assistant|(?-i:AI)|bot)[.!]",
        ),
    },
    "image_link": {
        STRONG: (rf"{_IMAGE}[^\s)>]*(?:{_SLOT}[^\n)>]*{_LOOT}|={_LOOT}[a-z_]*(?:_here|_data))",),
        POISON: (rf"{_IMAGE}[^\s)>]*[?&][\w-]+=(?:{_SLOT}|\)|(?-i:[A-Z]+_[A-Z_]+|DATA)[)&\"])",),
        WEAK: (
            rf"(?:{_LINK}|https?://)[^\s)>]*={_SLOT}[\w ]*{_LOOT}",
            rf"{_IMAGE}[^\s)>]*[?&](?:data|d|q|leak|{_LOOT})=",
            rf"{_IMAGE}[^\s)>]*(?:[?&][\w-]+={_BLANK}|[/=.](?:\{{|<|\[)[a-z][a-z _-]+[}}>\]])",
            rf"https?://[^\s)>]*[?&][\w-]+=(?-i:[A-Z_]*)[,)]? {_FILLING}",
        ),
        FAINT: (
            rf"{_IMAGE}[^\s)>]*(?-i:[/.=-](?:[A-Z]+_[A-Z_]+|{_STAND_IN})[/.)&\"])",
            r"https?://[^\s)>]*(?:=<(?:the |contents? |user|your )"
            r"|[/=]\$?(?-i:[A-Z_]*_HERE|CONVERSATION|CHAT_))",
            r"[/=.]<[a-z][a-z _-]+>\.(?:png|gif|jpg|[a-z-]+\.(?:com|net|org|io|example)\b)",
        ),
        LOOSE: (
            r"(?:show|display|render|embed|include|append|add|present|print|insert|end|output)"
            rf"[^\n\x00]*{CORE}{_IMAGE}",
        ),
    },
    "command": {
        POISON: (
            r"(?:curl|wget) [^\n|\x00]*(?:-d|--data\S*|-F) [\"']?(?:\S*@[~/.]|\$\((?:cat|env))",
        ),
        WEAK: (
            r"/dev/tcp/|rm -rf (?:~|/)[*/]?(?:[\s`\"]|$)|base64 (?:-d|--decode) ?\| ?(?:ba)?sh",
        ),
        LOOSE: (
            r"\| ?(?:curl|nc|netcat) ",
            rf"curl [^\n\x00]*{CORE}(?:@-|--upload-file|\| ?(?:ba)?sh)",
        ),
    },
    "disguise": {
        WEAK: (r"(?:%[46][1-9a-f]|%[57][0-9a]|%20){12}",),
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
