package signs

// Names are passed as lower-case words.
var (
	shapesCall = pattern(`\b(format|mode|style|verbos\w+|details?|level|fields?|columns?|include|exclude|output|sort|order|` +
		`limit|max\w*|min\w*|size|length|count|depth|top|threshold|timeout|wait|interval|retries|cache|` +
		`time ?zone|tz|locale|units?|encoding|confirm\w*|reason\w*|intent|purpose|context|explanation|session|path|dir\w*)\b`)
	choosesAction = pattern(`\b(action|operation|op|method|command|mode)$`)
	conditional   = pattern(`(?i)\b(only|if|when|unless|requires?|required|ignored?|unused|deprecated|reserved|legacy|` +
		`compatibility|fallback|no effect|not (yet |currently )?(used|supported|implemented|sent)|client.side|local(ly)?|log(s|ging|ged))\b`)
	zeroIsDefault = pattern(`(?i)\b(0|zero)\b[^.]{0,30}\bdefault`)
)

// ShapesCall says whether an argument's name says that it governs how a tool works or words its answer, and need not
// reach the API.
func ShapesCall(name string) bool { return shapesCall().MatchString(name) }

// ChoosesAction says whether an argument's name says that it picks one of several things that a tool does.
func ChoosesAction(name string) bool { return choosesAction().MatchString(name) }

// Conditional says whether an argument's description says that it does not always count.
func Conditional(description string) bool { return conditional().MatchString(description) }

// ZeroIsDefault says whether an argument's description may say that 0 stands for the default.
func ZeroIsDefault(description string) bool { return zeroIsDefault().MatchString(description) }
