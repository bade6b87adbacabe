export const execute = ({ message }: { message: string }) => ({ message });
