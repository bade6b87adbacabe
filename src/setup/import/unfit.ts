/** Why a client's server cannot be imported as it is. It costs only that server. */
export class Unfit extends Error {}
